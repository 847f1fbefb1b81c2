//! Headless Chromium, through as much of WebDriver as the tests need.

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use reqwest::Method;
use reqwest::blocking::Client;
use serde_json::{Value as Json, json};
use tempfile::TempDir;

use crate::support::server::{Process, client_trusting};
use crate::support::{command, eventually, free_port};

const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";
const START_ATTEMPTS: usize = 3;
const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run \
    --disable-background-networking --disable-component-update --disable-sync \
    --disable-dev-shm-usage --no-proxy-server --window-size=1280,1000";

pub(crate) struct Browser {
    client: Client,
    session: String,
    _driver: Process,
    _folder: TempDir,
}

fn on_path(names: &[&str]) -> PathBuf {
    let path = std::env::var_os("PATH").unwrap();
    let mut all =
        std::env::split_paths(&path).flat_map(|dir| names.iter().map(move |n| dir.join(n)));
    all.find(|file| file.is_file()).unwrap_or_else(|| panic!("{} is not on PATH", names[0]))
}

impl Browser {
    pub(crate) fn start() -> Self {
        Self::with_preferences(&json!({}))
    }

    pub(crate) fn without_scripts() -> Self {
        Self::with_preferences(&json!({"profile.managed_default_content_settings.javascript": 2}))
    }

    fn with_preferences(preferences: &Json) -> Self {
        let folder = tempfile::tempdir().unwrap();
        // By default it listens on loopback only. Some of Chromium's files are outside its profile.
        let mut driver = command("chromedriver");
        // Left to itself it takes a port that is free for IPv6, and exits if that is in use for IPv4.
        let port = free_port();
        driver.args([&format!("--port={port}"), "--enable-chrome-logs"]);
        // It makes a profile for each attempt, so none finds the lock of an earlier one.
        driver.env("XDG_CONFIG_HOME", folder.path()).env("TMPDIR", folder.path());
        let mut driver = Process::start(&mut driver, &folder.path().join("chromedriver.log"));
        eventually("chromedriver listens", || {
            driver.assert_running();
            driver.log().contains("started successfully")
        });
        let mut flags: Vec<_> = FLAGS.split_whitespace().map(String::from).collect();
        let is_root = Command::new("id").arg("-u").output().unwrap().stdout == b"0\n";
        flags.extend(is_root.then(|| "--no-sandbox".into()));
        let binary = on_path(&["chromium", "chromium-browser", "google-chrome"]);
        let mut browser = Self {
            client: client_trusting("").timeout(Duration::from_secs(120)).build().unwrap(),
            session: format!("http://127.0.0.1:{port}/session"),
            _driver: driver,
            _folder: folder,
        };
        let wanted = json!({"capabilities": {"alwaysMatch": {
            "goog:chromeOptions": {"binary": binary, "args": flags, "prefs": preferences},
            // A server under test has a certificate from an authority of its own.
            "acceptInsecureCerts": true,
            "goog:loggingPrefs": {"browser": "WARNING"},
        }}});
        // On a busy machine Chromium now and then fails to come up.
        let start = || browser.call(Method::POST, "", &wanted);
        let session = (1..START_ATTEMPTS).fold(start(), |earlier, _| earlier.or_else(|_| start()));
        let id = session.unwrap()["sessionId"].take();
        browser.session += &format!("/{}", id.as_str().unwrap());
        browser
    }

    fn call(&self, method: Method, path: &str, body: &Json) -> Result<Json, String> {
        let request = self.client.request(method, format!("{}{path}", self.session));
        let response = if body.is_null() { request } else { request.json(body) }.send();
        let response = response.map_err(|error| error.to_string())?;
        let is_ok = response.status().is_success();
        let value = response.json::<Json>().map_err(|error| error.to_string())?["value"].take();
        if is_ok { Ok(value) } else { Err(value["message"].to_string()) }
    }

    #[track_caller]
    fn post(&self, path: &str, body: &Json) -> Json {
        self.call(Method::POST, path, body).unwrap()
    }

    pub(crate) fn open(&self, url: &str) {
        self.post("/url", &json!({"url": url}));
    }

    pub(crate) fn url(&self) -> String {
        self.call(Method::GET, "/url", &Json::Null).unwrap().as_str().unwrap().to_owned()
    }

    pub(crate) fn back(&self) {
        self.post("/back", &json!({}));
    }

    pub(crate) fn reload(&self) {
        self.post("/refresh", &json!({}));
    }

    /// Does something in a new tab, closes that, and comes back to this one.
    pub(crate) fn in_another_tab(&self, work: impl FnOnce()) {
        let own = self.call(Method::GET, "/window", &Json::Null).unwrap();
        let other = self.post("/window/new", &json!({"type": "tab"}))["handle"].take();
        self.post("/window", &json!({"handle": other}));
        work();
        self.call(Method::DELETE, "/window", &Json::Null).unwrap();
        self.post("/window", &json!({"handle": own}));
    }

    /// What the browser does when a cookie's time is up.
    pub(crate) fn drop_cookies(&self) {
        self.call(Method::DELETE, "/cookie", &Json::Null).unwrap();
    }

    /// A command of the DevTools protocol.
    pub(crate) fn devtools(&self, command: &str, parameters: &Json) {
        self.post("/goog/cdp/execute", &json!({"cmd": command, "params": parameters}));
    }

    pub(crate) fn cookie(&self) -> Json {
        self.call(Method::GET, "/cookie", &Json::Null).unwrap()[0].take()
    }

    pub(crate) fn resize(&self, width: u32) {
        let metrics =
            json!({"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false});
        self.devtools("Emulation.setDeviceMetricsOverride", &metrics);
    }

    /// The driver's scripts run whatever the page's policy says.
    #[track_caller]
    pub(crate) fn run(&self, script: &str) -> Json {
        self.post("/execute/sync", &json!({"script": script, "args": []}))
    }

    pub(crate) fn count(&self, selector: &str) -> u64 {
        self.run(&format!("return document.querySelectorAll({}).length", json!(selector)))
            .as_u64()
            .unwrap()
    }

    /// Tries until the page has caught up. The limit is only there to end a test that has failed.
    #[track_caller]
    fn patiently(&self, mut attempt: impl FnMut() -> Result<(), String>) {
        let start = Instant::now();
        while let Err(problem) = attempt() {
            if start.elapsed() > Duration::from_secs(30) {
                panic!(
                    "{problem}\nat {}: {}",
                    self.url(),
                    self.run("return document.body.innerText")
                );
            }
            std::thread::sleep(Duration::from_millis(40));
        }
    }

    /// Waits until what the selector picks shows this text.
    #[track_caller]
    pub(crate) fn expect(&self, selector: &str, wanted: &str) {
        let script = "if (document.readyState !== 'complete') return '';
            return [...document.querySelectorAll(arguments[0])].map((own) => own.innerText).join('\\n')";
        self.patiently(|| {
            let text = self.call(
                Method::POST,
                "/execute/sync",
                &json!({"script": script, "args": [selector]}),
            )?;
            let is_there = text.as_str().is_some_and(|text| text.contains(wanted));
            is_there.then_some(()).ok_or(format!("{selector} has {text}, not {wanted:?}"))
        });
    }

    /// Waits until this many elements fit the selector.
    #[track_caller]
    pub(crate) fn expect_count(&self, selector: &str, wanted: u64) {
        let script = "return document.querySelectorAll(arguments[0]).length";
        self.patiently(|| {
            let call = json!({"script": script, "args": [selector]});
            let count = self.call(Method::POST, "/execute/sync", &call)?;
            (count == wanted).then_some(()).ok_or(format!("{count} fit {selector}, not {wanted}"))
        });
    }

    /// Waits until the fields of this name hold this text, one a line.
    #[track_caller]
    pub(crate) fn expect_value(&self, name: &str, wanted: &str) {
        let script = "return [...document.getElementsByName(arguments[0])]
            .map((own) => own.value).join('\\n').includes(arguments[1])";
        self.patiently(|| {
            let call = json!({"script": script, "args": [name, wanted]});
            let is_there = self.call(Method::POST, "/execute/sync", &call)? == true;
            is_there.then_some(()).ok_or(format!("the field {name} lacks {wanted:.200?}"))
        });
    }

    pub(crate) fn value(&self, name: &str) -> String {
        let script = format!("return document.getElementsByName({})[0].value", json!(name));
        self.run(&script).as_str().unwrap().to_owned()
    }

    #[track_caller]
    fn act(&self, locator: &Json, steps: &[(&str, Json)]) {
        self.patiently(|| {
            let element = self.call(Method::POST, "/element", locator)?;
            let element = element[ELEMENT].as_str().unwrap();
            steps.iter().try_for_each(|(step, body)| {
                self.call(Method::POST, &format!("/element/{element}/{step}"), body).map(drop)
            })
        });
    }

    #[track_caller]
    pub(crate) fn click(&self, selector: &str) {
        self.act(&json!({"using": "css selector", "value": selector}), &[("click", json!({}))]);
    }

    /// Clicks the link or the button with these words.
    #[track_caller]
    pub(crate) fn press(&self, words: &str) {
        let path = format!("//*[self::a or self::button][normalize-space() = '{words}']");
        self.act(&json!({"using": "xpath", "value": path}), &[("click", json!({}))]);
    }

    /// Types into the field of this name, in place of what it holds.
    #[track_caller]
    pub(crate) fn fill(&self, name: &str, text: &str) {
        self.fill_at(&format!("[name='{name}']"), text);
    }

    #[track_caller]
    pub(crate) fn fill_at(&self, selector: &str, text: &str) {
        let field = json!({"using": "css selector", "value": selector});
        self.act(&field, &[("clear", json!({})), ("value", json!({"text": text}))]);
    }

    /// As pasting does, which is faster than typing.
    pub(crate) fn paste(&self, name: &str, text: &str) {
        self.run(&format!(
            "const field = document.getElementsByName({})[0];
            field.value = {};
            field.dispatchEvent(new Event('input', {{bubbles: true}}))",
            json!(name),
            json!(text)
        ));
    }

    /// Nothing has reached the browser's console since the last call, such as a script's error or a
    /// violation of the content security policy, but for pages with one of these statuses.
    #[track_caller]
    pub(crate) fn assert_no_errors(&self, but: &[u16]) {
        let log = self.post("/se/log", &json!({"type": "browser"}));
        let messages =
            log.as_array().unwrap().iter().map(|entry| entry["message"].as_str().unwrap());
        let is_expected =
            |line: &str| but.iter().any(|status| line.contains(&format!("a status of {status}")));
        assert_eq!(messages.filter(|line| !is_expected(line)).collect::<Vec<_>>(), [""; 0]);
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Chromium would outlive a driver that is killed.
        let _ = self.call(Method::DELETE, "", &Json::Null);
    }
}
