//! A register machine whose every instruction works on a block of neurons.
//!
//! A block's registers stay in the first cache, and an instruction's set-up is spread over the whole block.

mod batch;
mod compile;
mod kernels;
#[cfg(test)]
mod tests;

use std::cell::Cell;

pub(super) use batch::Batch;
pub(super) use compile::{Division, compile};
pub(super) use kernels::{Kernels, PANEL};

use crate::expr::Operation;
use crate::lanes::REGISTER;

/// How many neurons an instruction works on. Random streams and shares of threads are cut at the same places.
pub(super) const BLOCK: usize = 256;
const BLOCK_LINES: usize = BLOCK / REGISTER;

/// One cache line.
type Line = [f64; REGISTER];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Slot {
    /// Has a value for every neuron.
    Column(u32),
    /// Has values for one block only.
    Register(u32),
    /// The result of an instruction, until it is given a place.
    Result(u32),
}

/// Never written.
const ZERO: Slot = Slot::Register(0);

/// The slots that the programs of one frame use.
#[derive(Clone, Debug, Default)]
pub(super) struct Slots {
    pub columns: u32,
    registers: u32,
    /// Registers that any program may overwrite.
    spare: Vec<Slot>,
}

impl Slots {
    pub fn column(&mut self) -> Slot {
        self.columns += 1;
        Slot::Column(self.columns - 1)
    }

    pub fn register(&mut self) -> Slot {
        self.registers += 1;
        Slot::Register(self.registers)
    }
}

/// Zeroed numbers that start on a cache line.
pub(super) struct Aligned {
    numbers: Vec<f64>,
    start: usize,
}

impl Aligned {
    pub fn zeros(length: usize) -> Self {
        let numbers = vec![0.0; length + REGISTER - 1];
        Self { start: numbers.as_ptr().align_offset(size_of::<Line>()).min(REGISTER - 1), numbers }
    }
}

impl std::ops::Deref for Aligned {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        &self.numbers[self.start..]
    }
}

impl std::ops::DerefMut for Aligned {
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.numbers[self.start..]
    }
}

/// The values of every slot, for some number of neurons.
pub(super) struct Frame {
    numbers: Aligned,
    shape: Shape,
    pub length: usize,
}

/// In lines.
#[derive(Clone, Copy)]
struct Shape {
    register: usize,
    column: usize,
    first_column: usize,
}

impl Shape {
    #[inline(always)]
    fn line(self, slot: Slot, block: usize) -> usize {
        match slot {
            Slot::Column(index) => self.first_column + index as usize * self.column + block * BLOCK_LINES,
            Slot::Register(index) | Slot::Result(index) => index as usize * self.register,
        }
    }
}

impl Frame {
    pub fn new(slots: &Slots, length: usize) -> Self {
        // Odd numbers of lines, or the slots would all compete for a few sets of the cache.
        let column = length.div_ceil(REGISTER) | 1;
        let register = column.min(BLOCK_LINES + 1);
        let shape = Shape { register, column, first_column: register * (slots.registers as usize + 1) };
        Self {
            numbers: Aligned::zeros(REGISTER * (shape.first_column + column * slots.columns as usize)),
            shape,
            length,
        }
    }

    pub fn blocks(&self) -> usize {
        self.length.div_ceil(BLOCK)
    }

    #[inline(always)]
    pub fn block_length(&self, block: usize) -> usize {
        BLOCK.min(self.length - block * BLOCK)
    }

    #[inline(always)]
    pub fn part(&self, slot: Slot, block: usize, length: usize) -> &[f64] {
        &self.numbers[REGISTER * self.shape.line(slot, block)..][..length]
    }

    #[inline(always)]
    pub fn part_mut(&mut self, slot: Slot, block: usize, length: usize) -> &mut [f64] {
        &mut self.numbers[REGISTER * self.shape.line(slot, block)..][..length]
    }

    #[inline(always)]
    pub fn column(&self, slot: Slot) -> &[f64] {
        self.part(slot, 0, self.length)
    }

    #[inline(always)]
    pub fn column_mut(&mut self, slot: Slot) -> &mut [f64] {
        self.part_mut(slot, 0, self.length)
    }

    /// A column with the unused lanes of its last line.
    pub fn padded_mut(&mut self, slot: Slot) -> &mut [f64] {
        self.part_mut(slot, 0, self.length.next_multiple_of(REGISTER))
    }

    /// Cells, since an instruction may write the slot that it reads.
    #[inline(always)]
    fn view(&mut self, block: usize, length: usize) -> View<'_> {
        let lines = Cell::from_mut(self.numbers.as_chunks_mut().0).as_slice_of_cells();
        View { lines, shape: self.shape, block, length: length.div_ceil(REGISTER) }
    }
}

#[derive(Clone, Copy)]
struct View<'a> {
    lines: &'a [Cell<Line>],
    shape: Shape,
    block: usize,
    length: usize,
}

impl<'a> View<'a> {
    #[inline(always)]
    fn of(self, slot: Slot) -> &'a [Cell<Line>] {
        &self.lines[self.shape.line(slot, self.block)..][..self.length]
    }
}

/// `factor x + offset`
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Scaled {
    slot: Slot,
    factor: f64,
    offset: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Code {
    /// A constant, plus multiples of the first `linear` operands, plus `(k a + α) (b + β)` for each pair
    /// that follows.
    Sum { constant: f64, linear: usize, products: usize },
    /// On up to three scaled operands.
    Apply(Operation),
    /// `1 / exprel(x)`, which saves a division.
    InverseExprel,
}

const MOST_LINEAR: usize = 4;
const MOST_PRODUCTS: usize = 2;

#[derive(Clone, Debug)]
struct Instruction {
    code: Code,
    operands: Vec<Scaled>,
    result: Slot,
}

#[derive(Clone, Debug)]
pub(super) struct Program {
    code: Vec<Instruction>,
    kernels: Kernels,
}

impl Program {
    /// Runs on the first `length` neurons of a block.
    #[inline]
    pub fn run(&self, frame: &mut Frame, block: usize, length: usize) {
        if !self.code.is_empty() {
            (self.kernels.run)(&self.code, frame.view(block, length));
        }
    }

    /// What the program leaves in `result`, as a scaled slot. If that is all that it does, it need not run.
    pub fn peel(&mut self, result: Slot) -> Scaled {
        match &self.code[..] {
            [Instruction { code: Code::Sum { constant, linear: 1, products: 0 }, operands, .. }] => {
                let scaled = Scaled { offset: *constant, ..operands[0] };
                self.code.clear();
                scaled
            }
            _ => Scaled { slot: result, factor: 1.0, offset: 0.0 },
        }
    }

    /// Flags the values of a block that are above zero, with a byte for each line of the frame.
    #[inline]
    pub fn scan(&self, watched: Scaled, frame: &mut Frame, block: usize, flags: &mut [u8]) {
        let length = frame.block_length(block);
        (self.kernels.scan)(watched, frame.view(block, length), &mut flags[block * BLOCK_LINES..]);
    }

    /// Roughly the nanoseconds that it takes for one neuron.
    pub fn cost(&self) -> f64 {
        let cost = |instruction: &Instruction| match instruction.code {
            Code::Sum { .. } => 0.1 + 0.05 * instruction.operands.len() as f64,
            Code::Apply(
                Operation::Min | Operation::Max | Operation::Select | Operation::Abs | Operation::Divide,
            ) => 0.25,
            _ => 1.0,
        };
        self.code.iter().map(cost).sum()
    }
}
