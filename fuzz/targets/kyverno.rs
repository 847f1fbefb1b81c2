#![no_main]

use portcullis_fuzz::KYVERNO;

libfuzzer_sys::fuzz_target!(init: KYVERNO.sow(), |data: &[u8]| {
    KYVERNO.run(data);
});
