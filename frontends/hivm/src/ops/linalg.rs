//! The regions that named `linalg` ops leave out in custom form.

use crate::ir::Type;

/// One op of a body. Values are numbered from the block's arguments on, through the results.
pub(crate) struct Step {
    pub name: &'static str,
    pub operands: Vec<usize>,
    pub result: Option<Type>,
}

/// The body of `name` for these element types, unless it needs a conversion that is not known.
pub(crate) fn implied_body(name: &str, elements: &[Type]) -> Option<Vec<Step>> {
    let mut body = Body { steps: Vec::new(), elements };
    let yielded = match (name, elements) {
        ("linalg.fill", [_, _]) => body.converted(0)?,
        ("linalg.broadcast" | "linalg.transpose", [_, _]) => 0,
        ("linalg.matmul" | "linalg.batch_matmul", [_, _, sum]) => {
            let (multiply, add) = match sum {
                Type::Float(_) => ("arith.mulf", "arith.addf"),
                Type::Integer(integer) if integer.width > 1 => ("arith.muli", "arith.addi"),
                _ => return None,
            };
            let factors = vec![body.converted(0)?, body.converted(1)?];
            let product = body.push(multiply, factors);
            body.push(add, vec![2, product])
        }
        _ => return None,
    };
    body.steps.push(Step { name: "linalg.yield", operands: vec![yielded], result: None });
    Some(body.steps)
}

struct Body<'e> {
    steps: Vec<Step>,
    /// The last is the output's, and every step gives that type.
    elements: &'e [Type],
}

impl Body<'_> {
    fn push(&mut self, name: &'static str, operands: Vec<usize>) -> usize {
        self.steps.push(Step { name, operands, result: self.elements.last().cloned() });
        self.elements.len() + self.steps.len() - 1
    }

    fn converted(&mut self, argument: usize) -> Option<usize> {
        let from = self.elements.get(argument)?;
        let to = self.elements.last()?;
        let widens = from.width() < to.width();
        let narrows = from.width() > to.width();
        let name = match (from, to) {
            _ if from == to => return Some(argument),
            (Type::Integer(_), Type::Integer(_)) if widens => "arith.extsi",
            (Type::Integer(_), Type::Integer(_)) if narrows => "arith.trunci",
            (Type::Float(_), Type::Float(_)) if widens => "arith.extf",
            (Type::Float(_), Type::Float(_)) if narrows => "arith.truncf",
            (Type::Integer(_), Type::Float(_)) => "arith.sitofp",
            (Type::Float(_), Type::Integer(_)) => "arith.fptosi",
            (Type::Index, Type::Integer(_)) => "arith.index_cast",
            _ => return None,
        };
        Some(self.push(name, vec![argument]))
    }
}
