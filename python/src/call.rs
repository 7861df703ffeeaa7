//! Calling the library without the interpreter's lock, so that Ctrl-C stops it and its errors are exceptions.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use astable::{Error, Interrupt, Output, RunOptions};
use pyo3::prelude::*;

pyo3::import_exception!(astable._errors, InputError);
pyo3::import_exception!(astable._errors, RunError);
pyo3::import_exception!(astable._errors, FileError);

/// How often the interpreter may run its signal handlers.
const POLL: Duration = Duration::from_millis(100);
/// That of a program's main thread.
const STACK: usize = 8 << 20;

/// The output, the figure, the seed, the threads, and whether to compress.
#[derive(FromPyObject)]
pub struct Options(Option<PathBuf>, Option<PathBuf>, Option<u64>, Option<NonZeroUsize>, bool);

fn exception(py: Python, error: Error, signal: Option<PyErr>) -> PyResult<PyErr> {
    let message = error.to_string().trim_end().to_owned();
    let exception = signal.unwrap_or_else(|| match error {
        Error::Input(_) => InputError::new_err(message),
        Error::Read { .. } | Error::Write { .. } => FileError::new_err(message),
        _ => RunError::new_err(message),
    });
    let value = exception.value(py);
    match error {
        Error::Interrupted { partial } => value.setattr("partial", partial)?,
        Error::Run(breakdown) => {
            value.setattr("time", breakdown.time)?;
            value.setattr("node", breakdown.node)?;
            value.setattr("device", breakdown.device)?;
            value.setattr("partial", breakdown.partial)?;
        }
        _ => {}
    }
    Ok(exception)
}

pub fn raise<T>(py: Python, outcome: Result<T, Error>) -> PyResult<T> {
    outcome.or_else(|error| Err(exception(py, error, None)?))
}

/// For a job that does not look for interruptions.
pub fn brief<T: Send>(py: Python, job: impl FnOnce() -> Result<T, Error> + Send) -> PyResult<T> {
    raise(py, py.detach(job))
}

/// Lets the interpreter run its signal handlers, which it does only on its main thread, and only when it is asked to.
struct Watch {
    caller: ThreadId,
    asked: AtomicU32,
    last_poll: Mutex<Instant>,
    /// What a handler has raised.
    signal: OnceLock<PyErr>,
}

impl Watch {
    fn poll(&self) {
        let mut last = self.last_poll.lock().unwrap_or_else(PoisonError::into_inner);
        if last.elapsed() >= POLL && self.signal.get().is_none() {
            if let Err(signal) = Python::attach(|py| py.check_signals()) {
                self.signal.get_or_init(|| signal);
            }
            *last = Instant::now();
        }
    }

    fn is_interrupted(&self, may_poll: bool) -> bool {
        // Reading the clock at every step would take a fiftieth of the time.
        if may_poll
            && self.asked.fetch_add(1, Ordering::Relaxed).is_multiple_of(8)
            && thread::current().id() == self.caller
        {
            self.poll();
        }
        self.signal.get().is_some()
    }
}

fn watched<T: Send>(
    py: Python,
    given: Options,
    may_poll: bool,
    job: impl FnOnce(&RunOptions, &Watch) -> std::io::Result<Result<T, Error>> + Send,
) -> PyResult<T> {
    let watch = Watch {
        caller: thread::current().id(),
        asked: 0.into(),
        last_poll: Instant::now().into(),
        signal: OnceLock::new(),
    };
    let (mut options, watch) = (RunOptions::default(), Arc::new(watch));
    let (output, shared);
    Options(output, options.figure, options.seed, options.threads, options.compress) = given;
    (options.output, options.command, shared) =
        (output.map(Output::File).unwrap_or_default(), "Python".into(), watch.clone());
    options.interrupt = Some(Interrupt(Arc::new(move || shared.is_interrupted(may_poll))));
    let outcome = py.detach(|| job(&options, &watch))?;
    let signal = watch.signal.get().map(|signal| signal.clone_ref(py));
    match outcome {
        Ok(found) => signal.map_or(Ok(found), Err),
        Err(error) => Err(exception(py, error, signal)?),
    }
}

/// For a job that takes its steps on the calling thread. Starting another would add a twentieth to a small run.
pub fn run<T: Send>(
    py: Python,
    options: Options,
    job: impl FnOnce(&RunOptions) -> Result<T, Error> + Send,
) -> PyResult<T> {
    watched(py, options, true, |options, _| Ok(job(options)))
}

/// For a job that waits for a pool of threads. It gets one of its own, and the caller watches.
pub fn study<T: Send>(
    py: Python,
    options: Options,
    job: impl FnOnce(&RunOptions) -> Result<T, Error> + Send,
) -> PyResult<T> {
    watched(py, options, false, |options, watch| {
        thread::scope(|scope| {
            let (running, ended) = mpsc::channel::<()>();
            let worker = thread::Builder::new().stack_size(STACK).spawn_scoped(scope, move || {
                let _running = running;
                job(options)
            })?;
            while ended.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                watch.poll();
            }
            Ok(worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    })
}

/// From a dict.
pub fn settings<T: serde::de::DeserializeOwned>(given: &Bound<PyAny>) -> PyResult<T> {
    pythonize::depythonize(given).map_err(|cause| InputError::new_err(cause.to_string()))
}
