#![no_main]

use portcullis_fuzz::REGO;

libfuzzer_sys::fuzz_target!(init: REGO.sow(), |data: &[u8]| {
    REGO.run(data);
});
