#![no_main]

use portcullis_fuzz::CASBIN;

libfuzzer_sys::fuzz_target!(init: CASBIN.sow(), |data: &[u8]| {
    CASBIN.run(data);
});
