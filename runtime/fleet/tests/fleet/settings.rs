use dip_exec::Environment;
use dip_fleet::bucket::Bucket;
use dip_fleet::temporal::Temporal;

#[test]
fn a_store_that_is_not_set_up_is_refused_before_any_request() {
    let cases = [
        ("", "a fleet needs a store: set DIP_STORE"),
        ("/shared", "DIP_STORE must be `s3://BUCKET/PATH` or `file:///DIRECTORY`"),
        ("s3://name:password@bucket", "DIP_STORE must be"),
        ("file:///absent", "the store `/absent` is no directory"),
        (
            "s3://bucket/dip",
            "the store needs a key: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
        ),
    ];
    let half = [("AWS_ENDPOINT", "http://127.0.0.1:9"), ("AWS_ACCESS_KEY_ID", "made-up")];
    for (store, message) in cases {
        let said =
            Bucket::of(&Environment::from_iter(half).with("DIP_STORE", store)).err().unwrap();
        assert!(said.to_string().starts_with(message), "{said}");
    }
}

#[tokio::test]
async fn so_is_a_server() {
    let cases = [
        ("TEMPORAL_ADDRESS", "", "a fleet needs a Temporal server: set TEMPORAL_ADDRESS"),
        ("DIP_FAILOVER", "1", "DIP_FAILOVER must be a number of seconds"),
        ("DIP_QUEUE", "a' OR '", "DIP_QUEUE may have only"),
    ];
    for (name, value, message) in cases {
        let said = Temporal::connect(&Environment::default().with(name, value), String::new())
            .await
            .err()
            .unwrap();
        assert!(said.to_string().starts_with(message), "{said}");
    }
}
