#![no_main]

use portcullis_fuzz::SCALARS;

libfuzzer_sys::fuzz_target!(init: SCALARS.sow(), |data: &[u8]| {
    SCALARS.run(data);
});
