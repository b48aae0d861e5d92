//! The object store that `DIP_STORE` names, with the few things that the fleet asks of one.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use dip_engine::digest;
use dip_exec::{CancellationToken, Environment};
use futures::future::try_join_all;
use object_store::aws::AmazonS3Builder;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{ObjectStore, ObjectStoreExt, PutMode, PutPayload, RetryConfig};

/// The most requests that one reader has under way.
pub const AT_ONCE: usize = 32;
/// A larger content is stored as several packs.
pub const PACK_BYTES: usize = 8 << 20;

const ID: &str = "id";

/// Each is enough to sign requests with. With none, the library would go asking the cloud's metadata address.
const CREDENTIALS: [&[&str]; 5] = [
    &["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"],
    &["AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"],
    &["AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"],
    &["AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"],
    &["AWS_METADATA_ENDPOINT"],
];

#[derive(Clone)]
pub struct Bucket {
    objects: Arc<dyn ObjectStore>,
    address: Arc<str>,
    /// Until this is cancelled, a request that fails is made again.
    patience: Option<CancellationToken>,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot use the store `{address}`: {cause}")]
pub struct Unreachable {
    address: Arc<str>,
    cause: String,
}

impl Bucket {
    /// Makes no request.
    pub fn of(environment: &Environment) -> Result<Self> {
        let address = environment.get("DIP_STORE").filter(|address| !address.is_empty());
        let address = address.context(
            "a fleet needs a store: set DIP_STORE to `s3://BUCKET/PATH` or `file:///DIRECTORY`",
        )?;
        let objects: Arc<dyn ObjectStore> = match address.split_once("://") {
            Some(("file", path)) if path.starts_with('/') => {
                // It is never made here, as it may be a disk that has not been mounted.
                ensure!(std::path::Path::new(path).is_dir(), "the store `{path}` is no directory");
                Arc::new(LocalFileSystem::new_with_prefix(path)?.with_fsync(true))
            }
            Some(("s3", place)) if !place.contains('@') => {
                let (name, path) = place.split_once('/').unwrap_or((place, ""));
                Arc::new(PrefixStore::new(s3(environment)?.with_bucket_name(name).build()?, path))
            }
            _ => bail!("DIP_STORE must be `s3://BUCKET/PATH` or `file:///DIRECTORY`"),
        };
        Ok(Self { objects, address: address.into(), patience: None })
    }

    /// Whether a variable of this name says how to reach it.
    pub fn is_set_by(&self, variable: &str) -> bool {
        variable == "DIP_STORE" || (self.address.starts_with("s3:") && variable.starts_with("AWS_"))
    }

    /// One that waits out an outage, for a writer that holds paid work.
    pub fn patient_until(&self, stop: CancellationToken) -> Self {
        Self { patience: Some(stop), ..self.clone() }
    }

    /// Fails unless the store refuses to replace an object. One that does not could give a run two writers.
    pub async fn prove(&self) -> Result<()> {
        self.create("probe", b"first".to_vec()).await?;
        let is_replaced = self.create("probe", b"second".to_vec()).await?;
        ensure!(!is_replaced, "the store `{}` ignores `If-None-Match`", self.address);
        Ok(())
    }

    /// Tells this store from any other, at whatever address. `None` until a worker has used it.
    pub async fn id(&self) -> Result<Option<String>, Unreachable> {
        Ok(self.get(ID).await?.map(|id| String::from_utf8_lossy(&id).into()))
    }

    /// As [`Self::id`], and gives it one if it has none.
    pub async fn make_id(&self) -> Result<String> {
        self.create(ID, dip_runner::random_hex(12).into()).await?;
        self.id().await?.context("the store has lost an object")
    }

    pub fn address(&self) -> &str {
        &self.address
    }

    pub async fn get(&self, key: &str) -> Result<Option<Vec<u8>>, Unreachable> {
        let path = &Path::from(key);
        self.request(move || async move {
            match self.objects.get(path).await {
                Err(object_store::Error::NotFound { .. }) => Ok(None),
                found => Ok(Some(found?.bytes().await?.to_vec())),
            }
        })
        .await
    }

    /// `false` if the key holds something else.
    pub async fn create(&self, key: &str, content: Vec<u8>) -> Result<bool, Unreachable> {
        let (path, payload) = (&Path::from(key), &PutPayload::from(content));
        let is_new = self.request(move || async move {
            match self.objects.put_opts(path, payload.clone(), PutMode::Create.into()).await {
                Err(object_store::Error::AlreadyExists { .. }) => Ok(false),
                put => put.map(|_| true),
            }
        });
        // A request whose answer was lost may have put it there.
        Ok(is_new.await?
            || self.get(key).await?.is_some_and(|it| it.iter().eq(payload.iter().flatten())))
    }

    /// The objects and the folders in a folder, in no order.
    pub async fn list(&self, folder: &str) -> Result<Vec<String>, Unreachable> {
        let path = &Path::from(folder);
        let found = self.request(|| self.objects.list_with_delimiter(Some(path))).await?;
        let paths = found.common_prefixes.iter().chain(found.objects.iter().map(|it| &it.location));
        Ok(paths.filter_map(|path| path.filename().map(str::to_owned)).collect())
    }

    /// The numbered objects of a folder, from `first` to the first gap. With nothing new, that is one request.
    pub async fn sequence(&self, folder: &str, first: usize) -> Result<Vec<Vec<u8>>, Unreachable> {
        let mut found = Vec::new();
        loop {
            let (next, count) = (first + found.len(), found.len().clamp(1, AT_ONCE));
            let keys: Vec<_> = (next..next + count).map(|it| numbered(folder, it)).collect();
            for object in try_join_all(keys.iter().map(|key| self.get(key))).await? {
                let Some(object) = object else { return Ok(found) };
                found.push(object);
            }
        }
    }

    /// Gives the digest that it goes by.
    pub async fn put_pack(&self, content: Vec<u8>) -> Result<String> {
        let digest = digest(&content);
        ensure!(
            self.create(&format!("packs/{digest}"), content).await?,
            "pack {digest} is damaged"
        );
        Ok(digest)
    }

    pub async fn pack(&self, name: &str) -> Result<Vec<u8>> {
        let found = self.get(&format!("packs/{name}")).await?.filter(|it| digest(it) == name);
        found.with_context(|| format!("pack {name} is gone from the store, or damaged"))
    }

    async fn request<T, F>(&self, make: impl Fn() -> F) -> Result<T, Unreachable>
    where
        F: Future<Output = object_store::Result<T>>,
    {
        loop {
            let error = match make().await {
                Ok(done) => return Ok(done),
                Err(error) => Unreachable { address: self.address.clone(), cause: root_of(&error) },
            };
            if self.patience.as_ref().is_none_or(CancellationToken::is_cancelled) {
                return Err(error);
            }
            crate::note(error);
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }
}

pub fn numbered(folder: &str, number: usize) -> String {
    format!("{folder}/{number:08}")
}

/// The innermost cause, which the libraries' own words only wrap.
pub(crate) fn root_of(error: &(dyn std::error::Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    dip_history::text::glimpse(&causes.last().unwrap_or(error).to_string(), 300)
}

fn s3(environment: &Environment) -> Result<AmazonS3Builder> {
    let value = |name: &str| environment.get(name).filter(|value| !value.is_empty());
    ensure!(
        CREDENTIALS.iter().any(|names| names.iter().all(|name| value(name).is_some())),
        "the store needs a key: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
    );
    let retry = RetryConfig { max_retries: 2, ..RetryConfig::default() };
    let mut builder = AmazonS3Builder::new().with_retry(retry);
    let names = environment.iter().filter_map(|(name, _)| name.to_str());
    for name in names.filter(|name| name.starts_with("AWS_")) {
        if let (Ok(key), Some(value)) = (name.to_ascii_lowercase().parse(), value(name)) {
            builder = builder.with_config(key, value);
            if name.starts_with("AWS_ENDPOINT") && value.starts_with("http://") {
                builder = builder.with_allow_http(true);
            }
        }
    }
    Ok(builder)
}
