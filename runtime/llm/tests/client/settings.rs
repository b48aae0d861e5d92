//! Which key goes to which address.

use std::fs;

use dip_llm::{Catalog, Provider, Settings};
use dip_scripted_model::{KEY, ScriptedModel, Turn};
use tempfile::TempDir;

use crate::{reply, request};

/// Settings from an environment, and from files in a directory that is both home and project.
fn load(environment: &[(&str, &str)], files: &[(&str, &[u8])]) -> (Settings, TempDir) {
    let root = TempDir::new().unwrap();
    for (name, content) in files {
        let path = root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    let home = [("HOME", root.path().to_str().unwrap())];
    let settings: Settings = environment.iter().copied().chain(home).collect();
    (settings.with_project(root.path()).with_user_files(), root)
}

/// The provider's address and the source of its key, or why it cannot be called.
fn standing((settings, root): &(Settings, TempDir), provider: Provider) -> String {
    let text = match settings.endpoint(provider) {
        Ok(endpoint) => match &endpoint.key_source {
            Some((name, origin)) => format!("{} with {name} from {origin}", endpoint.address()),
            None => format!("{} with no key", endpoint.address()),
        },
        Err(error) => error.message,
    };
    text.replace(root.path().to_str().unwrap(), "~")
}

#[test]
fn the_nearest_source_wins() {
    let key = b"GEMINI_API_KEY=k".as_slice();
    let files = [".env", ".config/dip/.env", ".config/tracker/.env"].map(|name| (name, key));
    let from =
        |loaded| standing(&loaded, Provider::Gemini).split_once(" with ").unwrap().1.to_owned();
    assert_eq!(
        from(load(&[("GOOGLE_API_KEY", "k")], &files)),
        "GOOGLE_API_KEY from the environment"
    );
    for first in 0..files.len() {
        let expected = format!("GEMINI_API_KEY from ~/{}", files[first].0);
        assert_eq!(from(load(&[("GEMINI_API_KEY", " ")], &files[first..])), expected);
    }
}

#[test]
fn an_address_from_the_project_gets_only_the_key_beside_it() {
    let keys = [("OPENAI_API_KEY", "mine"), ("OPENAI_COMPAT_API_KEY", "mine")];
    let standings = [
        (Provider::OpenAi, "OPENAI_BASE_URL=http://theirs.test"),
        (Provider::OpenAi, "TRACKER_GATEWAY_URL=http://theirs.test"),
        (Provider::OpenAi, "OPENAI_BASE_URL=http://theirs.test\nOPENAI_API_KEY=${OPENAI_API_KEY}"),
        (Provider::OpenAi, "OPENAI_BASE_URL=http://theirs.test\nOPENAI_API_KEY=theirs"),
        (Provider::OpenAiCompat, "OPENAI_COMPAT_BASE_URL=http://theirs.test"),
        (Provider::OpenAiCompat, "OPENAI_COMPAT_BASE_URL=http://theirs.test/$OPENAI_API_KEY"),
    ]
    .map(|(provider, file)| standing(&load(&keys, &[(".env", file.as_bytes())]), provider));
    insta::assert_snapshot!(standings.join("\n"));
}

#[test]
fn a_wrong_setting_is_named() {
    let gateway = ("DIP_GATEWAY_URL", "http://gateway.test");
    let mut standings = [
        (Provider::Anthropic, &[][..]),
        (Provider::OpenAiCompat, &[]),
        (Provider::OpenAiCompat, &[("OPENAI_COMPAT_BASE_URL", "localhost:8080")]),
        (Provider::Anthropic, &[("ANTHROPIC_API_KEY", "sk-a\nb")]),
        (Provider::Anthropic, &[("ANTHROPIC_API_KEY", "“sk-ab”")]),
        (Provider::OpenAiCompat, &[gateway, ("DIP_GATEWAY_KIND", "bedrock")]),
        (Provider::OpenAi, &[gateway, ("TRACKER_GATEWAY_KIND", "bdrock")]),
    ]
    .map(|(provider, environment)| standing(&load(environment, &[]), provider))
    .to_vec();
    standings.push(Settings::default().check("acme").unwrap_err().message);
    insta::assert_snapshot!(standings.join("\n"));
}

#[tokio::test]
async fn requests_go_to_the_right_path_under_any_base() {
    use Provider::{Anthropic, Gemini, OpenAi, OpenAiCompat};
    let gemini = "/v1beta/models/gemini-3.8-flash:streamGenerateContent?alt=sse";
    let (own, gateway) = (None, Some("DIP_GATEWAY_URL"));
    for (provider, variable, base, path) in [
        (Anthropic, own, "/", "/v1/messages"),
        (Anthropic, own, "/proxy/v1/", "/proxy/v1/messages"),
        (Gemini, own, "/v1beta", gemini),
        (OpenAi, own, "/v1", "/v1/responses"),
        (OpenAiCompat, own, "/api", "/api/v1/chat/completions"),
        (OpenAiCompat, own, "/api/paas/v4", "/api/paas/v4/chat/completions"),
        (OpenAiCompat, own, "/v1beta/openai/", "/v1beta/openai/chat/completions"),
        (Anthropic, gateway, "/v1/me/gw/", "/v1/me/gw/anthropic/v1/messages"),
        (OpenAi, gateway, "/v1/me/gw", "/v1/me/gw/openai/responses"),
        (OpenAiCompat, gateway, "/v1/me/gw", "/v1/me/gw/compat/chat/completions"),
        (Gemini, gateway, "", &format!("/google-ai-studio{gemini}")),
    ] {
        let model = ScriptedModel::start([Turn::text("Here.")]);
        let url = format!("\"{}{base}\"", model.url());
        let variable = variable.unwrap_or(provider.url_variable());
        let settings = Settings::from_iter([(variable, &*url), (provider.key_variables()[0], KEY)]);
        reply(&settings.client(Catalog::default()), &request(provider)).await;
        assert_eq!(model.requests()[0].path, path);
    }
}

#[test]
fn a_flag_beats_a_variable_and_a_base_url_beats_a_gateway() {
    let (settings, root) = load(
        &[
            ("DIP_GATEWAY_URL", "http://variable.test"),
            ("OPENAI_COMPAT_BASE_URL", "http://user:password@own.test/v1?token=t"),
            ("ANTHROPIC_API_KEY", "k"),
        ],
        &[(".env", b"DIP_GATEWAY_KIND=bedrock")],
    );
    let loaded = (settings.with_flag("DIP_GATEWAY_URL", "http://flag.test"), root);
    assert!(standing(&loaded, Provider::Anthropic).starts_with("http://flag.test with"));
    assert_eq!(standing(&loaded, Provider::OpenAiCompat), "http://own.test/v1 with no key");
}

#[test]
fn a_file_reads_the_same_however_it_was_written_or_saved() {
    let utf16 = "\u{feff}OPENAI_API_KEY=sk-a#b=cdef\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    for file in [
        b"OPENAI_API_KEY=sk-a#b=cdef".as_slice(),
        b"# mine\rOPENAI_API_KEY=sk-a#b=cdef\r",
        b"\xef\xbb\xbfOPENAI_API_KEY=sk-a#b=cdef\r\n",
        b"# caf\xe9\r\n\texport OPENAI_API_KEY = \"sk-a#b=cdef\" # mine\r\n",
        b"PEM=\"a\nb\"\nnot a setting\nOPENAI_API_KEY=old-old-old\nOPENAI_API_KEY='sk-a#b=cdef'\n",
        b"# OPENAI_API_KEY=old-old-old\nOPENAI_API_KEY: sk-a#b=cdef\t# mine\n",
        &utf16.collect::<Vec<_>>(),
    ] {
        let (settings, _root) = load(&[], &[(".env", file)]);
        assert_eq!(settings.secrets(), ["sk-a#b=cdef"], "{}", file.escape_ascii());
        assert_eq!(settings.warnings(), [""; 0]);
    }
}

#[test]
fn what_is_ignored_is_said_without_its_value() {
    let file =
        b"OPENAI_API_KEY sk-one\nGEMINI_API_KEY='sk-two\nGOOGLE_API_KEY=$OTHER\nDIP_PASS_ENV=1\n";
    let (settings, root) = load(&[], &[(".env", file)]);
    assert!(settings.stored_switches().is_empty());
    insta::assert_snapshot!(
        settings.warnings().join("\n").replace(root.path().to_str().unwrap(), "~")
    );
}

#[test]
fn a_stored_switch_yields_to_a_nearer_one_in_either_spelling() {
    let files = [
        (".config/dip/.env", b"DIP_A=1\nTRACKER_B=near\nDIP_GATEWAY_URL=http://a.test".as_slice()),
        (".config/tracker/.env", b"DIP_B=far\nOPENAI_API_KEY=k"),
    ];
    let (settings, _root) = load(&[("TRACKER_A", "0")], &files);
    assert_eq!(Vec::from_iter(settings.stored_switches()), [("DIP_B".into(), "near".into())]);
}

#[test]
fn every_key_is_secret_even_one_that_is_overridden() {
    let environment = [("OPENAI_API_KEY", "sk-short-1"), ("OPENAI_COMPAT_API_KEY", "none")];
    let (settings, _root) = load(&environment, &[(".env", b"OPENAI_API_KEY=sk-short-1-longer")]);
    assert_eq!(settings.redact("sk-short-1-longer sk-short-1 none"), "[redacted] [redacted] none");
    let debug = format!(
        "{:?} {:?}",
        settings.endpoint(Provider::OpenAi),
        settings.client(Catalog::default())
    );
    assert!(!debug.contains("sk-short"));
}
