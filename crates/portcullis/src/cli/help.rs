//! The examples at the end of `--help`.

use std::fmt::Write;

use clap::Command;

/// What each is for, and a line for the shell.
pub(super) fn examples(command: &str) -> &'static [(&'static str, &'static str)] {
    match command {
        "portcullis" => &[
            ("Start with a policy", "portcullis example policy > policy.yaml"),
            ("Judge manifests by it", "portcullis check -p policy.yaml manifests/"),
            (
                "Try it, and the built-in templates, in the console",
                "portcullis serve -p policy.yaml",
            ),
        ],
        "check" => &[
            ("Gate a folder", "portcullis check -p policies/ manifests/"),
            ("Gate a whole repository", "portcullis check -p policies/ ."),
            ("Gate a chart", "portcullis check -p policies/ -n shop --values prod.yaml chart/"),
            (
                "Accept today's violations",
                "portcullis check -p policies/ --baseline baseline.yaml --write-baseline .",
            ),
            (
                "Apply a Pod Security Standard",
                "portcullis check --pod-security restricted manifests/",
            ),
            (
                "For code scanning",
                "portcullis check -p policies/ -o sarif manifests/ > portcullis.sarif",
            ),
        ],
        "explain" => {
            &[("Why was it admitted, or not?", "portcullis explain -p policies/ app.yaml")]
        }
        "test" => &[
            ("Every suite and case in a folder", "portcullis test policies/"),
            ("Some of them, by name", "portcullis test -v --run 'owner|team' policies/"),
        ],
        "serve" => &[
            (
                "On this machine, with the console",
                "portcullis serve -p policies/ --log-format text",
            ),
            (
                "For a cluster, after `install --webhook-url`",
                "portcullis serve --cluster --listen 0.0.0.0:8443 --webhook-url https://gate.example:8443",
            ),
        ],
        "audit" => &[
            ("What breaks the cluster's rules today", "portcullis audit"),
            ("What a draft would deny in one namespace", "portcullis audit -p draft.yaml -n shop"),
            ("Let off what breaks a rule today", "portcullis audit --draft-exceptions no-latest"),
            ("A report for an auditor", "portcullis audit -o html > report.html"),
        ],
        "standard" => &[
            ("Put one to work", "portcullis standard cis | kubectl create -f -"),
            ("Keep it with your policies", "portcullis standard restricted > restricted.yaml"),
        ],
        "history" => &[
            ("Who changed a rule", "portcullis history rule/registries"),
            ("What was deleted in a namespace", "portcullis history -n shop"),
        ],
        "undo" => &[
            ("The latest change, or the deletion", "portcullis undo rule/registries"),
            (
                "See what going further back does",
                "portcullis undo rule/registries --revision 3 --dry-run",
            ),
        ],
        "approve" => {
            &[("Look at a request, and answer yes or no", "portcullis approve -n shop cart")]
        }
        "decline" => &[("Say why not", "portcullis decline -n shop cart --reason 'Pin the tag.'")],
        "preflight" => {
            &[("Before leaving Gatekeeper or Kyverno", "portcullis preflight --context staging")]
        }
        "install" => &[
            ("See what it would make", "portcullis install --dry-run"),
            ("No image is published: this says how to build one", "portcullis example dockerfile"),
            ("Install", "portcullis install --image registry.example/portcullis:1"),
            (
                "Beside Gatekeeper, denying nothing",
                "portcullis install --image registry.example/portcullis:1 --gatekeeper --shadow",
            ),
        ],
        "uninstall" => &[
            ("See what would go", "portcullis uninstall --dry-run"),
            ("Leave nothing, not even the policies", "portcullis uninstall --delete-policies"),
        ],
        "example" => &[
            ("A first policy", "portcullis example policy > policy.yaml"),
            ("See it deny", "portcullis example manifest | portcullis check -p policy.yaml -"),
            (
                "Test it",
                "portcullis example test > policy.test.yaml && portcullis test policy.test.yaml",
            ),
        ],
        "completions" => &[
            (
                "Bash",
                "portcullis completions bash > ~/.local/share/bash-completion/completions/portcullis",
            ),
            ("Zsh, with ~/.zfunc in fpath", "portcullis completions zsh > ~/.zfunc/_portcullis"),
            ("Fish", "portcullis completions fish > ~/.config/fish/completions/portcullis.fish"),
        ],
        _ => &[],
    }
}

pub(super) fn with_examples(command: Command) -> Command {
    let heading = command.get_styles().get_header();
    let mut text = format!("{heading}Examples:{heading:#}");
    for (purpose, line) in examples(command.get_name()) {
        let _ = write!(text, "\n  # {purpose}\n  {line}");
    }
    if let Some(rest) = command.get_after_help() {
        let _ = write!(text, "\n\n{rest}");
    }
    command.after_help(text)
}

#[cfg(test)]
mod tests {
    use clap::{CommandFactory, Parser};

    use super::*;
    use crate::cli::Cli;

    #[test]
    fn every_command_has_examples_and_each_parses() {
        let top = Cli::command();
        for name in top.get_subcommands().chain([&top]).map(Command::get_name) {
            let mut shows_the_command = false;
            for (_, line) in examples(name) {
                let words = shlex::split(line).unwrap();
                let calls = words.split(|word| ["|", ">", "&&"].contains(&word.as_str()));
                for call in calls.filter(|call| call[0] == "portcullis") {
                    Cli::try_parse_from(call).unwrap_or_else(|error| panic!("{line}: {error}"));
                    shows_the_command |= call[..2].iter().any(|word| word == name);
                }
            }
            assert!(shows_the_command, "`{name}` has no example");
        }
    }
}
