#![no_main]

use portcullis_fuzz::PATTERNS;

libfuzzer_sys::fuzz_target!(init: PATTERNS.sow(), |data: &[u8]| {
    PATTERNS.run(data);
});
