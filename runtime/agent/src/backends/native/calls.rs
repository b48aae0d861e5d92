//! Answers the tool calls of a reply.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};

use dip_llm::ToolCall;
use futures_util::StreamExt;
use futures_util::future::BoxFuture;

use super::{Driver, child};
use crate::session::Log;
use crate::tools::{Caller, Task, ToolError};
use crate::{Ending, Progress, Record};

const SIDE_BY_SIDE: usize = 16;

impl Driver<'_> {
    /// Answers the first of these calls and, if it changes nothing, those like it that follow.
    pub(super) async fn call(&mut self, calls: &[ToolCall]) -> Result<(), Ending> {
        let harmless = calls.iter().take(SIDE_BY_SIDE).take_while(|it| !self.tools.may_change(it));
        let calls = &calls[..harmless.count().max(1)];
        if self.transcript.unended_calls > 0
            && self.tools.may_change(&calls[0])
            && !self.tools.delegates(&calls[0])
        {
            let end = self.tools.end(&calls[0], Err(ToolError::Interrupted));
            self.record(Record::ToolEnded(end)).await;
            return Ok(());
        }
        self.begin(calls).await;
        let children = child::records_of_each(&self.transcript.children);
        let caller = Calling { log: self.log, children: Mutex::new(children) };
        let mut running = futures_util::stream::FuturesOrdered::new();
        for call in calls {
            running.push_back(self.tools.call(call, &caller, self.log.cancel));
        }
        while let Some(end) = running.next().await {
            let record = Record::ToolEnded(end?);
            self.transcript.apply(record.clone());
            self.log.append(record).await;
        }
        Ok(())
    }

    /// Records the start of those calls that have none yet.
    pub(super) async fn begin(&mut self, calls: &[ToolCall]) {
        for call in calls.iter().skip(self.transcript.unended_calls) {
            self.record(self.log.tool_started(&call.id, &call.name, &call.arguments)).await;
        }
    }
}

struct Calling<'a> {
    log: &'a Log<'a>,
    /// What each child had done before the call was interrupted.
    children: Mutex<VecDeque<child::Past>>,
}

impl Caller for Calling<'_> {
    fn show_status(&self, status: String) {
        self.log.host.progress(Progress::Status(self.log.redact(status)));
    }

    fn warn(&self, message: String) {
        self.log.warn(message);
    }

    fn delegate(&self, task: Task) -> BoxFuture<'_, Result<String, ToolError>> {
        let past = self.children.lock().unwrap_or_else(PoisonError::into_inner).pop_front();
        Box::pin(child::run(self.log, task, past.unwrap_or_default()))
    }
}
