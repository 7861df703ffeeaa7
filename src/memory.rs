//! Whether there is room for a job, before any of it is allocated.

use crate::expr::quantity;

/// Any machine has this many bytes, and asking takes longer than a small run does.
const SURE_MEMORY: f64 = 2e8;

/// Says by how much, if so many bytes are too many.
pub(crate) fn shortage(bytes: f64) -> Option<String> {
    if bytes <= SURE_MEMORY {
        return None;
    }
    let (limit, size) = (memory_limit(), |bytes: f64| quantity((bytes / 1e8).round() * 1e8, "B"));
    let have = if bytes > limit {
        format!("the {} that there is", size(limit))
    } else {
        // Reserving touches no pages, and meets any limit on the process's address space.
        Vec::<u8>::new().try_reserve_exact(bytes as usize).err()?;
        "this process may have".into()
    };
    Some(format!("about {} of memory, which is more than {have}", size(bytes)))
}

/// With memory to spare.
pub(crate) fn copies_that_fit(bytes: f64) -> usize {
    (0.8 * memory_limit() / bytes) as usize
}

/// That of the machine, or of the container or job if it is lower.
fn memory_limit() -> f64 {
    let Ok(mut system) = sysinfo::System::new() else { return f64::INFINITY };
    system.refresh_memory();
    let total = system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory);
    if total == 0 { f64::INFINITY } else { total as f64 }
}
