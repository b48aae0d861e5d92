mod data;
mod jail;
mod lists;
mod shell;

#[test]
fn secret_names_are_found_in_any_case() {
    for name in ["OPENAI_API_KEY", "github_token", "AWS_SECRET_ACCESS_KEY", "DB_PASSWORD"] {
        assert!(dip_policy::looks_secret(name), "{name}");
    }
    for name in ["PATH", "TOKENIZERS_PARALLELISM", "KEYMAP"] {
        assert!(!dip_policy::looks_secret(name), "{name}");
    }
}
