//! A wave whose course is decided a step at a time, by whoever holds the other end.

use std::sync::{Arc, Mutex, PoisonError};

use super::Segment;

#[derive(Clone, Debug)]
pub(crate) struct Feed(Arc<Mutex<(Segment, f64)>>);

impl Feed {
    pub fn new(level: f64) -> Self {
        Self(Arc::new(Mutex::new((Segment::steady(level, 0.0), level))))
    }

    /// Goes on in a straight line, to this level at this time.
    pub fn lead(&self, until: f64, level: f64) {
        let (segment, last) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *segment = Segment::line((segment.until, std::mem::replace(last, level)), (until, level));
    }

    pub(super) fn segment(&self) -> Segment {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).0
    }
}
