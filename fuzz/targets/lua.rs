#![no_main]

use portcullis_fuzz::LUA;

libfuzzer_sys::fuzz_target!(init: LUA.sow(), |data: &[u8]| {
    LUA.run(data);
});
