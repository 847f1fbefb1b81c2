#![no_main]

use portcullis_fuzz::CEL;

libfuzzer_sys::fuzz_target!(init: CEL.sow(), |data: &[u8]| {
    CEL.run(data);
});
