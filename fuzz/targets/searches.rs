#![no_main]

use portcullis_fuzz::SEARCHES;

libfuzzer_sys::fuzz_target!(init: SEARCHES.sow(), |data: &[u8]| {
    SEARCHES.run(data);
});
