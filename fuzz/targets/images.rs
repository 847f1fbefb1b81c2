#![no_main]

use portcullis_fuzz::IMAGES;

libfuzzer_sys::fuzz_target!(init: IMAGES.sow(), |data: &[u8]| {
    IMAGES.run(data);
});
