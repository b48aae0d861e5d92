//! A service on loopback that keeps whatever is posted to it.

use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::thread;

use crate::http::{self, Request, Response};
use crate::lock;

pub struct Inbox {
    url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Inbox {
    /// `status` is given the number of earlier requests.
    pub fn answering(status: fn(usize) -> u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free port on loopback");
        let url = format!("http://{}", listener.local_addr().expect("a bound address"));
        let requests = Arc::<Mutex<Vec<Request>>>::default();
        let kept = Arc::clone(&requests);
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let Ok(request) = http::read(&mut stream) else { continue };
                let status = status(lock(&kept).len());
                lock(&kept).push(request);
                let _ = Response::new(status, "text/plain", String::new()).send(stream);
            }
        });
        Self { url, requests }
    }

    pub fn url(&self) -> String {
        self.url.clone()
    }

    pub fn requests(&self) -> Vec<Request> {
        lock(&self.requests).clone()
    }
}
