#![no_main]

use portcullis_fuzz::DOCUMENTS;

libfuzzer_sys::fuzz_target!(init: DOCUMENTS.sow(), |data: &[u8]| {
    DOCUMENTS.run(data);
});
