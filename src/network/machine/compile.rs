//! Terms to instructions.
//!
//! Each term is kept as a constant plus multiples of slots plus products of two, for as long as it can be.
//! Constants and like terms are thereby collected across the whole expression, and an instruction is spent
//! only where a sum is used twice, or becomes a factor or an argument.
//!
//! That rounds differently from the formula as it is written, which a jump would magnify. So whatever leads to
//! a comparison or to `floor` is worked out one operation at a time.

use foldhash::{HashMap, HashSet};

use super::{Code, Instruction, Kernels, MOST_LINEAR, MOST_PRODUCTS, Program, Scaled, Slot, Slots, ZERO};
use crate::expr::{Graph, Node, Operation, Term};

#[derive(Clone, Default)]
struct Form {
    constant: f64,
    /// With no offsets.
    linear: Vec<Scaled>,
    /// The second of each pair has the factor one.
    products: Vec<[Scaled; 2]>,
}

impl Form {
    fn constant(constant: f64) -> Self {
        Self { constant, ..Self::default() }
    }

    fn of(slot: Slot) -> Self {
        Self { linear: vec![Scaled { slot, factor: 1.0, offset: 0.0 }], ..Self::default() }
    }

    fn as_constant(&self) -> Option<f64> {
        (self.linear.is_empty() && self.products.is_empty()).then_some(self.constant)
    }

    fn as_scaled(&self) -> Option<Scaled> {
        match (&self.linear[..], self.products.is_empty()) {
            ([], true) => Some(Scaled { slot: ZERO, factor: 0.0, offset: self.constant }),
            ([only], true) => Some(Scaled { offset: self.constant, ..*only }),
            _ => None,
        }
    }

    fn as_slot(&self) -> Option<Slot> {
        self.as_scaled()
            .filter(|scaled| (scaled.factor, scaled.offset) == (1.0, 0.0))
            .map(|scaled| scaled.slot)
    }

    /// Applies a multiplication or a division by a constant.
    fn scale(mut self, operation: Operation, by: f64) -> Self {
        let apply =
            |number: &mut f64| *number = if *number == 0.0 { 0.0 } else { operation.apply(*number, by, 0.0) };
        apply(&mut self.constant);
        for scaled in self.linear.iter_mut().chain(self.products.iter_mut().map(|pair| &mut pair[0])) {
            apply(&mut scaled.factor);
            apply(&mut scaled.offset);
        }
        self.linear.retain(|term| term.factor != 0.0);
        self
    }

    fn plus(mut self, other: Self) -> Self {
        self.constant += other.constant;
        for term in other.linear {
            match self.linear.iter_mut().find(|known| known.slot == term.slot) {
                Some(known) => known.factor += term.factor,
                None => self.linear.push(term),
            }
        }
        self.linear.retain(|term| term.factor != 0.0);
        self.products.extend(other.products);
        self
    }
}

struct Compiler<'g> {
    graph: &'g Graph,
    code: Vec<Instruction>,
    forms: HashMap<u32, Form>,
    /// How many readers each node has left.
    uses: HashMap<u32, usize>,
    /// For each `exprel`, whether it is only ever divided by.
    inverted: HashMap<u32, bool>,
    /// The nodes that are rounded as they are written.
    literal: HashSet<u32>,
}

/// What becomes of a division by a constant that leads to no jump within its program.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::network) enum Division {
    /// A factor, which costs nothing.
    Folded,
    /// It stays, since another program may compare the result.
    Kept,
}

/// A program that gives each output slot its term, all from the values that the slots had before.
/// `claim` has the slot of every variable, and may have one for any other term.
pub(in crate::network) fn compile(
    graph: &Graph,
    outputs: &[(Term, Slot)],
    division: Division,
    slots: &mut Slots,
    claim: &mut dyn FnMut(Term, &mut Slots) -> Option<Slot>,
) -> Program {
    let mut compiler = Compiler {
        graph,
        code: Vec::new(),
        forms: HashMap::default(),
        uses: HashMap::default(),
        inverted: HashMap::default(),
        literal: HashSet::default(),
    };
    let orders: Vec<Vec<u32>> =
        outputs.iter().map(|(term, _)| compiler.survey(*term, slots, claim)).collect();
    compiler.mark_literal(orders.concat(), division);
    let mut stores = Vec::new();
    for (&(term, destination), order) in outputs.iter().zip(orders) {
        order.into_iter().for_each(|node| compiler.translate(node));
        let form = compiler.take(term);
        match form.as_slot() {
            Some(slot) if slot == destination => {}
            Some(slot @ Slot::Result(_)) => stores.push((slot, destination)),
            _ => stores.push((compiler.emit_sum(form), destination)),
        }
    }
    let mut code = compiler.code;
    allocate(&mut code, stores, slots);
    Program { code, kernels: Kernels::best() }
}

impl Compiler<'_> {
    /// Counts uses, and returns the nodes of `root` that are new, each after its operands.
    fn survey(
        &mut self,
        root: Term,
        slots: &mut Slots,
        claim: &mut dyn FnMut(Term, &mut Slots) -> Option<Slot>,
    ) -> Vec<u32> {
        let (mut waiting, mut order) = (vec![(root, false)], Vec::new());
        while let Some((term, is_divisor)) = waiting.pop() {
            let Term::Node(node) = term else { continue };
            self.inverted.entry(node).and_modify(|inverted| *inverted &= is_divisor);
            if *self.uses.entry(node).and_modify(|uses| *uses += 1).or_insert(1) > 1 {
                continue;
            }
            match (claim(term, slots), self.graph.node(node)) {
                (Some(slot), _) => drop(self.forms.insert(node, Form::of(slot))),
                (None, Node::Operation(operation, operands)) => {
                    self.inverted.extend((operation == Operation::Exprel).then_some((node, is_divisor)));
                    order.push(node);
                    waiting.extend(operands.into_iter().zip([false, operation == Operation::Divide, false]));
                }
                (None, Node::Variable(variable)) => unreachable!("{variable:?} has no slot"),
            }
        }
        order.sort_unstable();
        order
    }

    fn mark_literal(&mut self, mut nodes: Vec<u32>, division: Division) {
        nodes.sort_unstable();
        for node in nodes.into_iter().rev() {
            let Node::Operation(operation, operands) = self.graph.node(node) else { continue };
            if (operation, division) == (Operation::Divide, Division::Kept) {
                self.literal.insert(node);
            }
            let count = match operation {
                _ if self.literal.contains(&node) => operands.len(),
                Operation::Floor | Operation::Select => 1,
                _ => 0,
            };
            for operand in &operands[..count] {
                if let Term::Node(operand) = operand {
                    self.literal.insert(*operand);
                }
            }
        }
    }

    /// A constant or a slot, with which nothing can be fused.
    fn rounded(&mut self, form: Form) -> Form {
        if form.as_constant().is_some() || form.as_slot().is_some() {
            form
        } else {
            Form::of(self.emit_sum(form))
        }
    }

    fn take(&mut self, term: Term) -> Form {
        let node = match term {
            Term::Constant(value) => return Form::constant(value),
            Term::Node(node) => node,
        };
        let uses = self.uses.get_mut(&node).expect("every operand was surveyed");
        *uses -= 1;
        if *uses == 0 { self.forms.remove(&node) } else { self.forms.get(&node).cloned() }
            .expect("operands come first")
    }

    fn emit(&mut self, code: Code, operands: Vec<Scaled>) -> Slot {
        let result = Slot::Result(self.code.len() as u32);
        self.code.push(Instruction { code, operands, result });
        result
    }

    fn emit_sum(&mut self, mut form: Form) -> Slot {
        loop {
            let (linear, products) =
                (form.linear.len().min(MOST_LINEAR), form.products.len().min(MOST_PRODUCTS));
            let first = form.linear.split_off(form.linear.len() - linear);
            let operands = first
                .into_iter()
                .chain(form.products.split_off(form.products.len() - products).into_iter().flatten());
            let slot = self.emit(
                Code::Sum { constant: std::mem::take(&mut form.constant), linear, products },
                operands.collect(),
            );
            if form.as_constant().is_some() {
                return slot;
            }
            form.linear.extend(Form::of(slot).linear);
        }
    }

    fn scaled(&mut self, form: Form) -> Scaled {
        form.as_scaled().unwrap_or_else(|| Scaled { slot: self.emit_sum(form), factor: 1.0, offset: 0.0 })
    }

    fn product(&mut self, left: Form, right: Form) -> Form {
        match (left.as_constant(), right.as_constant()) {
            (Some(factor), _) => right.scale(Operation::Multiply, factor),
            (_, Some(factor)) => left.scale(Operation::Multiply, factor),
            _ => {
                let (a, b) = (self.scaled(left), self.scaled(right));
                let first = Scaled { factor: a.factor * b.factor, offset: a.offset * b.factor, ..a };
                Form {
                    products: vec![[first, Scaled { factor: 1.0, offset: b.offset / b.factor, ..b }]],
                    ..Form::default()
                }
            }
        }
    }

    fn is_inverted(&self, term: Term) -> bool {
        matches!(term, Term::Node(node) if self.inverted.get(&node) == Some(&true))
    }

    fn translate(&mut self, node: u32) {
        let Node::Operation(operation, operands) = self.graph.node(node) else { return };
        let is_literal = self.literal.contains(&node);
        let [a, b, c] = operands.map(|operand| {
            let form = self.take(operand);
            if is_literal { self.rounded(form) } else { form }
        });
        let mut form = match (operation, b.as_constant()) {
            (Operation::Add, _) => a.plus(b),
            (Operation::Subtract, _) => a.plus(b.scale(Operation::Multiply, -1.0)),
            (Operation::Multiply, _) => self.product(a, b),
            (Operation::Divide, Some(divisor)) if !is_literal => a.scale(Operation::Divide, divisor),
            (Operation::Divide, None) if self.is_inverted(operands[1]) => self.product(a, b),
            _ => {
                let operands = vec![self.scaled(a), self.scaled(b), self.scaled(c)];
                let code = if self.is_inverted(Term::Node(node)) {
                    Code::InverseExprel
                } else {
                    Code::Apply(operation)
                };
                Form::of(self.emit(code, operands))
            }
        };
        if self.uses[&node] > 1 && form.as_scaled().is_none() {
            form = Form::of(self.emit_sum(form));
        }
        self.forms.insert(node, form);
    }
}

/// Gives each result a place: its destination if nothing later needs what is there, or else a register.
fn allocate(code: &mut Vec<Instruction>, stores: Vec<(Slot, Slot)>, slots: &mut Slots) {
    let mut last_read: HashMap<Slot, usize> = HashMap::default();
    for (position, instruction) in code.iter().enumerate() {
        last_read.extend(instruction.operands.iter().map(|operand| (operand.slot, position)));
    }
    let mut places: HashMap<Slot, Slot> = HashMap::default();
    let mut copies = Vec::new();
    for (result, destination) in stores {
        let Slot::Result(position) = result else { continue };
        if last_read.get(&destination).is_none_or(|read| *read <= position as usize)
            && !places.contains_key(&result)
        {
            places.insert(result, destination);
        } else {
            copies.push((result, destination));
        }
    }
    for (slot, result) in copies {
        last_read.insert(slot, code.len());
        let operands = Form::of(slot).linear;
        code.push(Instruction {
            code: Code::Sum { constant: 0.0, linear: 1, products: 0 },
            operands,
            result,
        });
    }
    let mut borrowed = HashSet::default();
    for (position, instruction) in code.iter_mut().enumerate() {
        for operand in &mut instruction.operands {
            let Some(&place) = places.get(&operand.slot) else { continue };
            if last_read[&std::mem::replace(&mut operand.slot, place)] == position && borrowed.remove(&place)
            {
                slots.spare.push(place);
            }
        }
        if let Slot::Result(_) = instruction.result {
            instruction.result = *places.entry(instruction.result).or_insert_with(|| {
                let register = slots.spare.pop().unwrap_or_else(|| slots.register());
                borrowed.insert(register);
                register
            });
        }
    }
}
