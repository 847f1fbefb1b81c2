#![no_main]

use portcullis_fuzz::JMESPATH;

libfuzzer_sys::fuzz_target!(init: JMESPATH.sow(), |data: &[u8]| {
    JMESPATH.run(data);
});
