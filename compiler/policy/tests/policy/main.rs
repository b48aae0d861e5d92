mod data;
mod jail;
mod lists;
mod shell;

#[test]
fn credentials_are_known_by_whole_words() {
    let credentials = "API_KEY password TOKEN PGPASSWORD MYSQL_PWD GITHUB_PAT AWS_ACCESS_KEY_ID STRIPE_KEY \
        OPENAI_APIKEY DIP_WEBHOOK_AUTH SECRET_KEY_BASE npm_config__authToken API_KEY_2 apiKey";
    for name in credentials.split(' ') {
        assert!(dip_policy::names_credential(name), "{name}");
    }
    let others = "PATH PWD OLDPWD MAX_TOKENS HF_TOKENIZERS_DIR KEYMAP SSH_AUTH_SOCK GIT_AUTHOR_NAME TOKEN_FILE \
        OAUTH_TOKEN_URL SSH_PUBLIC_KEY CACHE_KEY BYPASS key";
    for name in others.split(' ') {
        assert!(!dip_policy::names_credential(name), "{name}");
    }
}

#[test]
fn only_four_marks_keep_a_variable_from_commands() {
    for name in ["OPENAI_API_KEY", "github_token", "AWS_SECRET_ACCESS_KEY", "DB_PASSWORD"] {
        assert!(dip_policy::is_withheld(name), "{name}");
    }
    for name in ["PATH", "TOKENIZERS_PARALLELISM", "PGPASSWORD"] {
        assert!(!dip_policy::is_withheld(name), "{name}");
    }
}
