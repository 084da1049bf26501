//! The pages for a caller who reads them as they come. None is handed over before it is committed.

use super::{Attachments, Done, Sink};
use crate::crawldb::Visit;
use crate::output::Page;

#[derive(Default)]
pub(in crate::crawldb) struct StreamSink {
    pub is_wanted: bool,
    uncommitted: Vec<Page>,
    pub committed: Vec<Page>,
}

impl Sink for StreamSink {
    fn take(&mut self, visit: &mut Visit, attachments: &mut Attachments) -> Done {
        if self.is_wanted {
            self.uncommitted.push(Page {
                content: attachments.markdown.take(),
                ..visit.page.clone()
            });
        }
        Ok(())
    }

    fn committed(&mut self) {
        self.committed.append(&mut self.uncommitted);
    }
}
