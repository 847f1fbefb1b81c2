//! Errors, the tree, and the limits.

use portcullis_cue::tree::{Declaration, Kind};
use portcullis_cue::{MAX_DEPTH, MAX_SIZE, MAX_TOKENS, Node, parse, resolve};

use crate::reference::our_complaint;

/// Sources, with `⏎` for a line break, and their first errors.
pub(crate) fn cases() -> impl Iterator<Item = (String, &'static str)> {
    let lines = include_str!("cases.txt").lines().map(|line| line.split_once(" ⇒").unwrap());
    lines.map(|(source, error)| (source.replace('⏎', "\n"), error.trim()))
}

#[test]
fn errors_have_a_place_and_a_cause() {
    for (source, error) in cases() {
        assert_eq!(our_complaint(&source).unwrap_or_default(), error, "{source}");
    }
    let experiment = "line 1, column 1: the experiment `aliasv2` is not supported";
    assert_eq!(our_complaint("@experiment(aliasv2)").unwrap(), experiment);
}

#[test]
fn the_templates_are_sound_with_any_line_ending() {
    for source in [include_str!("templates/queue.cue"), include_str!("templates/limits.cue")] {
        for saved in [source.into(), source.replace('\n', "\r\n"), format!("\u{feff}{source}")] {
            assert_eq!(our_complaint(&saved), None);
        }
    }
}

#[test]
fn fields_keep_their_comments_and_spans() {
    let source = "// apart\n\n// one\n// two\na: b: 1 // after\nc: { // beside\n\td?: 2 @e()\n}";
    let mut fields = Vec::new();
    let file = parse(source).unwrap();
    file.walk(&mut |node| {
        if let Node::Field(field) = node {
            fields.push((&source[field.span.clone()], field.comments.clone(), field.line_comment));
        }
    });
    let expected = [
        ("a: b: 1", vec![" one", " two"], Some(" after")),
        ("b: 1", vec![], Some(" after")),
        ("c: { // beside\n\td?: 2 @e()\n}", vec![], None),
        ("d?: 2 @e()", vec![], None),
    ];
    assert_eq!(fields, expected);
    let file = parse("\u{feff}// first\na: 1").unwrap();
    assert!(matches!(&file.declarations[0], Declaration::Field(it) if it.comments == [" first"]));
}

#[test]
fn strings_are_decoded() {
    for (literal, text) in [
        (r#""a\t\u00e9\ud83d\ude00""#, "a\té😀"),
        (r##"#"a\n"\#n"#"##, "a\\n\"\n"),
        ("\"\"\"\r\n\t a\r\n\r\n\tb\r\n\t\"\"\"", " a\n\nb"),
        ("\"\"\"\n\"\"\"", ""),
    ] {
        let file = parse(literal).unwrap();
        let Declaration::Embedding(value) = &file.declarations[0] else { panic!("{literal}") };
        assert!(matches!(&value.kind, Kind::String(found) if found == text), "{value:?}");
    }
}

#[test]
fn a_reference_finds_the_innermost_declaration() {
    let file = parse("a: 1, b: {c: a, a: 2}, d: a, e: int").unwrap();
    let (names, mut found) = (resolve(&file, &[]), Vec::new());
    file.walk(&mut |node| match node {
        Node::Expr(expr) if matches!(expr.kind, Kind::Ident(_)) => {
            found.push(names.declaration(expr))
        }
        _ => {}
    });
    assert_eq!(found, [Some(16), Some(0), None]);
}

/// A test's thread has the stack of the server's threads.
#[test]
fn nesting_is_limited_within_the_stack() {
    for (open, close) in [
        ("{a: ", "}"),
        ("[", "]"),
        ("(", ")"),
        ("a: ", ""),
        ("-", ""),
        ("", ".a"),
        ("len(", ")"),
        ("\"\\(", ")\""),
        ("[if true {", "}]"),
        ("if true {", "}"),
        ("{[X=", "]: 1}"),
        ("(", ".a.a.a * 1 + 1 < 1 && 1 || 1 & 1 | 1)"),
        ("1 | 1 & 1 || 1 && 1 < 1 + 1 * (", ")"),
    ] {
        let nested = |depth| format!("{}null{}", open.repeat(depth), close.repeat(depth));
        let first_refused = (1..=MAX_DEPTH + 1).find_map(|depth| our_complaint(&nested(depth)));
        for error in [first_refused, our_complaint(&nested(20_000))] {
            assert!(error.unwrap().ends_with("nested deeper than 128 levels"), "{open}");
        }
    }
}

#[test]
fn chains_are_no_nesting_and_size_is_limited() {
    let most = "1 | ".repeat(MAX_TOKENS / 2 - 1) + "1";
    let longest = most.clone() + &" ".repeat(MAX_SIZE - most.len());
    assert_eq!(our_complaint(&longest), None);
    assert!(our_complaint(&(longest + " ")).unwrap().ends_with("longer than 1048576 bytes"));
    assert!(our_complaint(&(most + "|1")).unwrap().ends_with("more than 250000 tokens"));
    let unknown = "a: b\n".repeat(1000);
    assert_eq!(resolve(&parse(&unknown).unwrap(), &[]).errors.len(), 10);
}
