//! Which images a check is about.

use portcullis_images::{DOCKER_HUB, Reference};
use portcullis_value::{Budget, Exhausted, Value, quote};

/// Each is a host, and the beginning of a path.
pub(super) struct Selection {
    /// Without any, all.
    included: Vec<(String, String)>,
    excluded: Vec<(String, String)>,
}

/// A registry without the ways to spell it differently, which would get an image past the check.
fn server(registry: &str) -> (&str, &str) {
    let (name, port) =
        registry.rsplit_once(':').filter(|_| !registry.ends_with(']')).unwrap_or((registry, ""));
    let is_hub = ["index.docker.io", "registry-1.docker.io", "registry.hub.docker.com"]
        .iter()
        .any(|hub| name.eq_ignore_ascii_case(hub));
    let port = port.trim_start_matches('0');
    (if is_hub { DOCKER_HUB } else { name }, if port == "443" { "" } else { port })
}

impl Selection {
    pub(super) fn read(parameters: Value<'_>) -> Result<Self, String> {
        let split = |key: &str, entry: Value<'_>| {
            let entry = entry.text().trim_end_matches('/');
            // One that no image can begin with would guard nothing.
            if !Reference::parse(&format!("{entry}/a")).is_ok_and(|image| image.host.is_some()) {
                return Err(format!(
                    "{key}: {} must be a host and optionally a path, with no tag or digest",
                    quote(entry)
                ));
            }
            let (host, path) = entry.split_once('/').unwrap_or((entry, ""));
            Ok((host.to_owned(), path.to_owned()))
        };
        let [included, excluded] = ["registries", "excludedRegistries"].map(|key| {
            parameters
                .get(key)
                .items()
                .map(|entry| split(key, entry))
                .collect::<Result<Vec<_>, _>>()
        });
        let mut included = included?;
        // `docker.io/nginx` is an account, and also how the image `library/nginx` is written.
        let official = included.iter().filter(|(host, path)| {
            server(host).0 == DOCKER_HUB && !path.is_empty() && !path.contains('/')
        });
        let official =
            Vec::from_iter(official.map(|(host, path)| (host.clone(), format!("library/{path}"))));
        included.extend(official);
        Ok(Self { included, excluded: excluded? })
    }

    pub(super) fn hosts(&self) -> impl Iterator<Item = &str> {
        self.included.iter().map(|(host, _)| host.as_str())
    }

    pub(super) fn has(&self, image: Reference<'_>, budget: &Budget) -> Result<bool, Exhausted> {
        budget.charge(self.included.len() + self.excluded.len())?;
        let ((name, port), repository) = (server(image.registry()), image.repository());
        let covers = |(host, path): &(String, String)| {
            let (wanted_name, wanted_port) = server(host);
            let is_below = |rest: &str| path.is_empty() || rest.is_empty() || rest.starts_with('/');
            name.eq_ignore_ascii_case(wanted_name)
                && port == wanted_port
                && repository.strip_prefix(path).is_some_and(is_below)
        };
        Ok((self.included.is_empty() || self.included.iter().any(covers))
            && !self.excluded.iter().any(covers))
    }
}

#[cfg(test)]
mod tests {
    use portcullis_value::Document;
    use serde_json::json;

    use super::*;

    #[test]
    fn an_entry_covers_whole_segments_however_the_host_is_spelt() {
        let parameters = Document::from(json!({
            "registries": ["r.example/team", "docker.io/nginx"],
            "excludedRegistries": ["r.example/team/tools/"],
        }));
        let selection = Selection::read(parameters.root()).unwrap();
        for (image, is_selected) in [
            ("r.example/team", true),
            ("R.Example:0443/team/app", true),
            ("nginx", true),
            ("registry-1.docker.io/library/nginx", true),
            ("docker.io/nginx:1", true),
            ("registry.hub.docker.com/nginx/unit", true),
            ("redis", false),
            ("r.example/teams/app", false),
            ("r.example:5000/team/app", false),
            ("r.example/team/tools/sh", false),
            ("r.example/team/tools2", true),
        ] {
            let found =
                selection.has(Reference::parse(image).unwrap(), &Budget::for_input(0, None));
            assert_eq!(found, Ok(is_selected), "{image}");
        }
    }

    #[test]
    fn an_entry_that_covers_no_image_is_refused() {
        for entry in
            ["r.example/app:1", "r.example//app", "r.example./app", "r.example ", "r.example/a@b"]
        {
            let parameters = Document::from(json!({"registries": [entry]}));
            let problem = Selection::read(parameters.root()).err().unwrap_or_default();
            assert!(problem.contains("must be a host and optionally a path"), "{entry}");
        }
    }
}
