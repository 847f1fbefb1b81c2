//! What compiles and what does not. The verdicts are those of gopher-lua 1.1.1.

use portcullis_lua::check;

const COMPILES: &[&str] = &[
    "",
    "-- only a comment",
    ";; x = 1 ;;",
    "return",
    "return 1, 2;",
    "return ...",
    "local a, b = 1, 2",
    "x = -2 ^ -3 .. #t + 1 < 2 and not y or z ~= nil",
    "x = {1, 2; a = 3, [4] = 5, b == 6, f(),}",
    "x = {1,,2;;}",
    "a.b[c]:d 'e' {f} [[g]] (h).i = 1",
    "f()\n(g)()",
    "(f())",
    "function a.b.c:d(e, ...) return self, ... end",
    "if a then elseif b then else end",
    "for i = 1, 2, 3 do break end for k, v in a, b, c, d do break; end",
    "repeat local x until x",
    "while true do do break end f() end",
    "continue = 1",
    r#"x = "\q \999 \x \u{ \é \"""#,
    "x = 'a\\\r\nb'",
    "x = [[ [[ ]] y = [==[ ]] ]=] ]==]",
    "x = [=[]]=]",
    "--[==[ a\n]] ]==] x = 1",
    "--[ not a long comment",
    "x = 'é' -- é",
    "x = {0xFF, 1., .5, 1e10, 1E-3, 007, .1.2}",
    "x = 1e",
    "f(1e))",
    "x = 1y = 2",
    "::top:: goto top",
    "::top:: local x do goto top end",
    "do do goto out end end ::out:: f()",
    "for i = 1, 2 do goto continue local x ::continue:: ; ::other:: end",
    "goto a do local x end ::a:: f()",
    "::a:: do ::a:: end",
    "do ::a:: end ::a::",
    "do ::a:: goto a end local x ::a:: f()",
];

/// The script, the line and column, and a part of the message.
const REFUSED: &[(&str, u32, u32, &str)] = &[
    ("x = a != b", 1, 7, "write `~=`"),
    ("x = !a", 1, 5, "write `not`"),
    ("x = a && b", 1, 7, "write `and`"),
    ("x = a || b", 1, 7, "write `or`"),
    ("x = a // b", 1, 7, "has no `//`"),
    ("/* c */", 1, 1, "write a comment as"),
    ("x = a & b", 1, 7, "no bitwise operators"),
    ("x = a | b", 1, 7, "no bitwise operators"),
    ("x = ~a", 1, 5, "no bitwise operators"),
    ("x = a << 1", 1, 7, "no bitwise operators"),
    ("x = a >> 1", 1, 7, "no bitwise operators"),
    ("x += 1", 1, 3, "no compound assignment"),
    ("x ..= 'a'", 1, 3, "no compound assignment"),
    ("x++", 1, 2, "write `x = x + 1`"),
    ("local x <const> = 1", 1, 9, "no attributes such as `<const>`"),
    ("while a do continue end", 1, 12, "has no `continue`"),
    ("if a then elif b then end", 1, 11, "write `elseif`"),
    ("if a = 1 then end", 1, 6, "write `==`"),
    ("#!/usr/bin/lua\nx = 1", 1, 1, "`#!` line"),
    ("\u{feff}x = 1", 1, 1, "byte order mark"),
    ("\u{1b}LuaQ", 1, 1, "not bytecode"),
    ("x = 'é' é = 1", 1, 9, r"`\u{e9}`; only strings and comments"),
    ("x = 1eé", 1, 7, "unexpected character"),
    ("x =\u{c}1", 1, 4, r"unexpected character `\u{c}`"),
    ("x = 0x", 1, 5, "hexadecimal digits"),
    ("x = 0x1p4", 1, 5, "malformed number `0x1p4`"),
    ("x = 0x1.8", 1, 5, "malformed number `0x1.8`"),
    ("f(1LL)", 1, 3, "malformed number `1LL`"),
    ("x = 1..2", 1, 5, "malformed number `1..2`"),
    ("x = 'a\nb'", 1, 5, "no closing `'`"),
    ("x = \"a\\", 1, 5, "no closing `\"`"),
    ("x = [=[ ]]", 1, 5, "long string has no closing `]=]`"),
    ("\n--[[ a", 2, 1, "long comment has no closing `]]`"),
    ("--[= a", 1, 1, "must be followed by `[`"),
    ("function f()\n  if a then\nend\n", 4, 1, "`end` to close the `function` on line 1"),
    ("\r\n\n\r\rif a then", 4, 10, "`end` to close the `if` on line 4"),
    ("repeat end", 1, 8, "`until` to close the `repeat`"),
    ("if a then else else end", 1, 16, "found `else`"),
    ("x = {\n1 2}", 2, 3, "`}` to close the `{` on line 1, found `2`"),
    ("x = {,}", 1, 6, "expected an expression"),
    ("f(a,)", 1, 5, "expected an expression"),
    ("end", 1, 1, "no open block"),
    ("if a f() end", 1, 6, "expected `then`"),
    ("for i = 1 do end", 1, 11, "expected `,`"),
    ("for i = 1, 2, 3, 4 do end", 1, 16, "expected `do`"),
    ("for a, b = 1, 2 do end", 1, 10, "expected `in`"),
    ("function f(..., a) end", 1, 15, "expected `)`"),
    ("function f(a,) end", 1, 14, "expected a name"),
    ("function a:b.c() end", 1, 13, "expected `(`"),
    ("x = a:b", 1, 8, "the method's arguments"),
    ("a.b", 1, 1, "`a.b` is not a statement"),
    ("(f() or g())", 1, 1, "is not a statement"),
    ("'a'", 1, 1, "expected a statement"),
    ("(a) = 1", 1, 1, "can be assigned to"),
    ("a, f() = 1", 1, 4, "can be assigned to"),
    ("goto = 1", 1, 1, "`goto` is a reserved word"),
    ("local goto", 1, 7, "`goto` is a reserved word"),
    ("x = a.goto", 1, 7, "write `[\"goto\"]`"),
    ("x = {goto = 1}", 1, 6, "the reserved word `goto`"),
    ("return 1 f()", 1, 10, "`return` must be its last statement"),
    ("return;;", 1, 8, "`return` must be its last statement"),
    ("while a do break ::b:: end", 1, 18, "`break` must be its last statement"),
    ("break", 1, 1, "not inside a loop"),
    ("while a do f(function() break end) end", 1, 25, "not inside a loop"),
    ("function f(...) return function() return ... end end", 1, 42, "last parameter is `...`"),
    ("goto a", 1, 1, "no label `a` is visible"),
    ("goto a do ::a:: end", 1, 1, "no label `a` is visible"),
    ("do ::a:: end goto a", 1, 14, "no label `a` is visible"),
    ("::a:: function f() goto a end", 1, 20, "no label `a` is visible"),
    ("::a::\n::a::", 2, 1, "already has a label `a`, on line 1"),
    ("goto a\nlocal x ::a:: f()", 1, 1, "scope of the local `x` on line 2"),
    ("goto a local x ::a:: return", 1, 1, "scope of the local `x`"),
    ("repeat goto a local x ::a:: until x", 1, 8, "scope of the local `x`"),
    ("::a:: do goto a local x ::a:: f() end", 1, 10, "scope of the local `x`"),
];

#[test]
fn valid_scripts_compile() {
    for source in COMPILES {
        assert_eq!(check(source).err(), None, "{source:?}");
    }
}

#[test]
fn refusals_give_the_reason_and_position() {
    for &(source, line, column, reason) in REFUSED {
        let error = check(source).expect_err(source);
        assert!(error.message.contains(reason), "{source:?}: {error}");
        assert_eq!((error.line, error.column), (line, column), "{source:?}: {error}");
    }
}

#[test]
fn quoted_text_is_short_and_escaped() {
    let error = check(&format!("[[\n\u{202e}{}]]", "a".repeat(10_000))).unwrap_err();
    assert_eq!(
        error.to_string(),
        r"line 1, column 1: expected a statement, found `[[\n\u{202e}aaaaaaaaaaaaaaaaaaaa...`"
    );
}

#[test]
fn globals_are_told_from_locals() {
    let cases = [
        ("function F() end", true),
        ("F = nil", true),
        ("a, F = 1, 2", true),
        ("_G.F = f", true),
        ("_G['F'] = f", true),
        ("_G[ [=[F]=] ] = f", true),
        ("function _G.F() end", true),
        ("local function setup() if a then function F() end end end", true),
        ("do local F end F = f", true),
        ("local F = wrap(function() F = 1 end)", true),
        ("F = f local F", true),
        ("local function F() F = 1 end", false),
        ("local F = function() F = 1 end", false),
        ("local F function F() end", false),
        ("local F function g() F = 1 end", false),
        ("function g(F) F = 1 end", false),
        ("for F in f do F = 1 end", false),
        ("local _G = {} _G.F = f", false),
        ("a._G.F = f _G.F.x = 1 _G['F' .. x] = 1 _G[F] = 1", false),
        ("function F.g() end function a.F() end", false),
        ("x = {F = 1} F() f = 'F = 1' -- F = 1", false),
    ];
    for (source, expected) in cases {
        assert_eq!(check(source).unwrap().defines_global("F"), expected, "{source:?}");
    }
}

#[test]
fn assignments_that_gopher_lua_gets_wrong_are_found() {
    let is_found = |statement| {
        check(&format!("local a, b, t\n {statement}")).unwrap().misassigned().inspect(|place| {
            assert_eq!(*place, (2, 2));
        })
    };
    for wrong in
        ["a, b = b, a", "a, g = f(), a + 1", "t.x, a = a, 1", "t, t.x = b, 1", "g, t.x = 1, a"]
    {
        assert!(is_found(wrong).is_some(), "{wrong}");
    }
    for right in [
        "a = a + 1",
        "a, b = a + 1, b + 1",
        "a, b = b, b.next",
        "a, b = f(a, b)",
        "t[a], t[b] = t[b], t[a]",
        "t.x, t.y = a, b",
        "g, h = h, g",
        "local a, b = b, a",
    ] {
        assert!(is_found(right).is_none(), "{right}");
    }
}

#[test]
fn functions_that_karmada_lacks_are_found() {
    let cases = [
        ("x = string.gsub(a, 'b', '')", "string.gsub 1:12"),
        ("x = a:rep(2)\ny = a:rep(3)\n setmetatable(x, y)", "string.rep 1:7, setmetatable 3:2"),
        ("local f = _G.load", "load 1:14"),
        ("x = string['dump']", "string.dump 1:18"),
        ("module = spec.module print(module)", ""),
        ("local load = 1 x = load + spec.load + spec.rep", ""),
        ("local string = {} x = string.gsub", ""),
        ("function string.rep(s) return s end x = a:rep(2)", ""),
        ("a = {dump = function() end} a:dump()", ""),
        ("x = 'string.gsub' -- rawget(a, 1)", ""),
        ("x = a:load() .. string.load", ""),
    ];
    for (source, expected) in cases {
        let script = check(source).unwrap();
        let found = script.unavailable().iter();
        let found =
            Vec::from_iter(found.map(|it| format!("{} {}:{}", it.name, it.line, it.column)));
        assert_eq!(found.join(", "), expected, "{source:?}");
    }
}
