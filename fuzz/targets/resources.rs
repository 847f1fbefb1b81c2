#![no_main]

use portcullis_fuzz::RESOURCES;

libfuzzer_sys::fuzz_target!(init: RESOURCES.sow(), |data: &[u8]| {
    RESOURCES.run(data);
});
