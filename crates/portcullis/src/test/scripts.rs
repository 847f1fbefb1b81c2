//! A case for one of Karmada's interpreter scripts: finds the customizations that it is about.

use std::path::{Path, PathBuf};

use clap::Parser;
use portcullis_admission::Pointing;
use portcullis_input::{self as input, Manifest};
use portcullis_karmada_scripts::{Case, customizations_for};
use portcullis_provider::Verdict;
use portcullis_value::{FieldPath, Position};

use super::policies::{Unusable, read_inventory};
use super::{Tested, Written};

/// The one flag of `check` that bears on a script.
#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true)]
struct Flags {
    #[arg(long)]
    inventory: Vec<PathBuf>,
}

pub(super) fn run(written: &Written) -> Tested {
    let root = written.document.root();
    let case = match Case::read(root) {
        Ok(case) => case,
        Err(fault) => return written.fault(&fault.field.unwrap_or_default(), fault.problem),
    };
    let Ok(flags) = Flags::try_parse_from(root.get("flags").items().map(|flag| flag.text())) else {
        let problem = "a case for a script takes only `--inventory PATH`";
        return written.fault(&FieldPath::of(&["flags"]), problem);
    };
    let verdict = match stored(written, &case, &flags) {
        Ok(manifests) => {
            let objects = Vec::from_iter(manifests.iter().map(|it| (&it.gvk, it.document.root())));
            case.run(&objects, &|index, field, place: Option<Position>| {
                let pointing = place.map_or(Pointing::Key, Pointing::Within);
                let location = manifests[index].locate(field, pointing);
                format!("{}:{}", location.file.name, location.line())
            })
        }
        Err(Unusable(reason)) => Verdict::Broken(reason),
    };
    written.result(root.get("name").text().to_owned(), verdict)
}

fn stored(written: &Written, case: &Case<'_>, flags: &Flags) -> Result<Vec<Manifest>, Unusable> {
    let mut paths = Vec::from_iter(flags.inventory.iter().map(|path| written.folder().join(path)));
    if case.is_karmadas {
        let beside = customizations_for(Path::new(&written.file.name));
        paths.push(beside.map_err(|reason| Unusable(reason.into()))?);
    }
    let mut items = read_inventory(&paths);
    let listed = written.document.root().get("inventory").items();
    items.extend(listed.flat_map(|object| input::objects_at(&written.file, object)));
    items.into_iter().collect::<Result<_, _>>().map_err(|problem| vec![problem].into())
}
