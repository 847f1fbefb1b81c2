#![no_main]

use portcullis_fuzz::CUE;

libfuzzer_sys::fuzz_target!(init: CUE.sow(), |data: &[u8]| {
    CUE.run(data);
});
