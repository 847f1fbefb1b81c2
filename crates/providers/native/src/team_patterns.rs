//! A short pattern can compile to megabytes, which every replica would hold. So those of a team are
//! measured before anything else is compiled, and only up to the first that does not fit.

use portcullis_admission::Findings;
use portcullis_cel::Type;
use portcullis_cel_admission::{Compiler, Names};
use portcullis_re2::Pattern;
use portcullis_value::Field;

const MAX_KIB: usize = 256;
const LISTS: [&str; 6] = [
    "namePatterns",
    "excludedNamePatterns",
    "userPatterns",
    "excludedUserPatterns",
    "groupPatterns",
    "excludedGroupPatterns",
];

/// `None` if it refuses the match, or if something was refused before.
pub(crate) fn check(criteria: &Field<'_>, findings: &mut Findings) -> Option<()> {
    findings.is_clean().then_some(())?;
    let mut room = MAX_KIB << 10;
    for pattern in LISTS.into_iter().flat_map(|key| criteria.get(key).items()) {
        let problem = match Pattern::parse(pattern.text()).and_then(|parsed| parsed.whole()) {
            Ok(matcher) if matcher.size() <= room => {
                room -= matcher.size();
                continue;
            }
            Ok(_) => format!("the patterns of a match may take {MAX_KIB} KiB once compiled"),
            Err(error) => format!("is not a valid RE2 pattern: {error}"),
        };
        findings.refuse(&pattern, problem);
        return None;
    }
    for expression in criteria.get("conditions").items().map(|one| one.get("expression")) {
        // The functions that take patterns have these in their names.
        if ["matches", "find"].iter().any(|name| expression.text().contains(name)) {
            let mut compiler = Compiler::new(Names { authorizer: true, ..Names::default() });
            compiler.declarations().max_regex_bytes(room);
            let program = compiler.compile(&expression, &[Type::Bool], findings)?;
            room = room.saturating_sub(program.regex_bytes());
        }
    }
    Some(())
}
