use dip_exec::{Captured, Secrets};

fn secrets(variables: &[(&str, &str)]) -> Secrets {
    Secrets::default().with_variables(variables.iter().copied())
}

#[test]
fn passwords_are_hidden_and_the_words_around_them_are_not() {
    let secrets = secrets(&[
        ("DATABASE_URL", "postgres://app:made-up-pass@db:5432/app"),
        ("CACHE_URL", "redis://:hunter2@cache"),
        ("ORIGIN", "https://made_up_0123456789abcdefgh@forge/a ssh://deploy-bot-2@forge/b"),
        ("POSTGRES_PASSWORD", "postgres"),
        ("MAX_TOKENS", "10000000"),
        ("USE_TOKEN", "true"),
    ]);
    for (text, shown) in [
        ("postgres://app:made-up-pass@db made-up-pass", "postgres://app:[redacted]@db [redacted]"),
        ("redis://:hunter2@cache", "redis://:[redacted]@cache"),
        ("made_up_0123456789abcdefgh deploy-bot-2", "[redacted] deploy-bot-2"),
        ("POSTGRES_PASSWORD='postgres' postgres", "POSTGRES_PASSWORD='[redacted]' postgres"),
        ("10000000 USE_TOKEN=true", "10000000 USE_TOKEN=true"),
    ] {
        assert_eq!(secrets.redact(text), shown);
    }
}

#[test]
fn a_password_among_parameters_is_hidden() {
    for (text, shown) in [
        ("jdbc:x://db/a?user=app&password=made-up-1", "jdbc:x://db/a?user=app&password=[redacted]"),
        ("Server=db; Password=made-up-2;Port=1", "Server=db; Password=[redacted];Port=1"),
    ] {
        assert_eq!(secrets(&[("DATABASE", text)]).redact(text), shown);
    }
}

#[test]
fn each_line_of_a_key_is_hidden() {
    let key = "-----BEGIN KEY-----\r\nmade/up/line/1\r\nmade/up/line/2\r\n-----END KEY-----";
    let secrets = secrets(&[("SSH_PRIVATE_KEY", key)]);
    assert_eq!(secrets.redact(key), "[redacted]");
    assert_eq!(
        secrets.redact("3: made/up/line/2\n4: -----END KEY-----"),
        "3: [redacted]\n4: -----END KEY-----"
    );
}

#[test]
fn a_cut_leaves_no_half_of_a_secret() {
    let (head, text) = ("a made-up-t".into(), "up-token-1 b".into());
    let cut = Captured { head, text, dropped: 9, whole: None };
    let shown = secrets(&[("TOKEN", "made-up-token-1")]).redact_captured(cut);
    assert_eq!((&*shown.head, &*shown.text), ("a ", " b"));
}

#[test]
fn the_mark_is_only_text_until_it_has_stood_for_a_secret() {
    let secrets = secrets(&[("TOKEN", "made-up-token-1")]);
    assert!(!secrets.would_be_lost("", "x = [redacted]"));
    assert!(secrets.would_be_lost("x = made-up-token-1", "x = [redacted]"));
    secrets.clone().redact("x = made-up-token-1");
    assert!(secrets.would_be_lost("", "x = [redacted]"));
    assert!(!secrets.would_be_lost("x = [redacted]", "y = [redacted]"));
}
