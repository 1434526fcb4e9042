//! The loops and branches of a random module, which pass buffers in and out.

use super::writer::{GM, Scope, UB, Writer};

fn types(kinds: &[usize]) -> String {
    Vec::from_iter(kinds.iter().map(|&kind| [UB, GM][kind])).join(", ")
}

fn typed(values: &[String], kinds: &[usize]) -> String {
    if values.is_empty() {
        String::new()
    } else {
        format!("{} : {}", values.join(", "), types(kinds))
    }
}

fn pairs(left: &[String], link: &str, right: &[impl AsRef<str>]) -> Vec<String> {
    left.iter().zip(right).map(|(left, right)| format!("{left}{link}{}", right.as_ref())).collect()
}

impl Writer<'_> {
    /// Which of the two memories each of a few passed buffers is in.
    fn kinds(&mut self, scope: &Scope, least: usize) -> Vec<usize> {
        let count = least + self.below(3);
        (0..count)
            .map(|_| usize::from(!scope.buffers[1].is_empty() && self.below(6) == 5))
            .collect()
    }

    fn picks(&mut self, scope: &Scope, kinds: &[usize]) -> Vec<String> {
        kinds.iter().map(|&kind| self.pick(scope, kind)).collect()
    }

    /// New names, which are added to the scope.
    fn declare(&mut self, scope: &mut Scope, kinds: &[usize]) -> Vec<String> {
        let names: Vec<_> = kinds.iter().map(|_| self.name()).collect();
        names.iter().zip(kinds).for_each(|(name, &kind)| scope.buffers[kind].push(name.clone()));
        names
    }

    /// Writes a few statements, and chooses what they pass on.
    fn body(&mut self, scope: &Scope, kinds: &[usize]) -> Vec<String> {
        let mut inner = Scope { depth: scope.depth + 1, ..scope.clone() };
        (0..self.below(7)).for_each(|_| self.statement(&mut inner));
        self.picks(&inner, kinds)
    }

    pub fn for_loop(&mut self, scope: &mut Scope) {
        let kinds = self.kinds(scope, 1);
        let mut inner = scope.clone();
        let first = self.picks(scope, &kinds);
        let arguments = self.declare(&mut inner, &kinds);
        let results = self.declare(scope, &kinds).join(", ");
        let index = self.name();
        let trips = self.below(5);
        self.line(format!(
            "{results} = scf.for {index} = %c0 to %c{trips} step %c1 iter_args({}) -> ({}) {{",
            pairs(&arguments, " = ", &first).join(", "),
            types(&kinds)
        ));
        let passed = self.body(&inner, &kinds);
        self.line(format!("scf.yield {}\n}}", typed(&passed, &kinds)));
    }

    fn signature(&mut self, scope: &mut Scope, kinds: &[usize]) -> String {
        let types: Vec<_> = kinds.iter().map(|&kind| [UB, GM][kind]).collect();
        pairs(&self.declare(scope, kinds), ": ", &types).join(", ")
    }

    pub fn while_loop(&mut self, scope: &mut Scope) {
        let kinds = self.kinds(scope, 1);
        let mut before = scope.clone();
        let mut after = scope.clone();
        let first = self.picks(scope, &kinds);
        let arguments = self.declare(&mut before, &kinds);
        let [count, asked, told] = [(); 3].map(|()| self.name());
        let results = self.declare(scope, &kinds).join(", ");
        let types = types(&kinds);
        let first = pairs(&arguments, " = ", &first).join(", ");
        self.line(format!(
            "{count}, {results} = scf.while ({asked} = %c0, {first}) : (index, {types}) -> (index, \
             {types}) {{"
        ));
        let passed = self.body(&before, &kinds).join(", ");
        let trips = self.below(4);
        let goes_on = self.define(format!("arith.cmpi ult, {asked}, %c{trips} : index"));
        self.line(format!("scf.condition({goes_on}) {asked}, {passed} : index, {types}\n}} do {{"));
        let signature = self.signature(&mut after, &kinds);
        self.line(format!("^bb0({told}: index, {signature}):"));
        let passed = self.body(&after, &kinds).join(", ");
        let next = self.define(format!("arith.addi {told}, %c1 : index"));
        self.line(format!("scf.yield {next}, {passed} : index, {types}\n}}"));
    }

    pub fn branch(&mut self, scope: &mut Scope) {
        let kinds = self.kinds(scope, 1);
        let outer = scope.clone();
        let condition = self.condition();
        let results = self.declare(scope, &kinds).join(", ");
        self.line(format!("{results} = scf.if {condition} -> ({}) {{", types(&kinds)));
        for end in ["} else {", "}"] {
            let passed = self.body(&outer, &kinds);
            self.line(format!("scf.yield {}\n{end}", typed(&passed, &kinds)));
        }
    }

    pub fn stage(&mut self, scope: &mut Scope) {
        let kinds = self.kinds(scope, 1);
        let outer = scope.clone();
        let results = self.declare(scope, &kinds).join(", ");
        self.line(format!("{results} = scope.scope : () -> ({}) {{", types(&kinds)));
        let passed = self.body(&outer, &kinds);
        self.line(format!("scope.return {}\n}}", typed(&passed, &kinds)));
    }

    /// A loop of `cf` blocks with two ways back, whose text is not in the order that it runs.
    pub fn jumps(&mut self, scope: &mut Scope) {
        let kinds = self.kinds(scope, 1);
        let mut inner = scope.clone();
        let first = self.picks(scope, &kinds).join(", ");
        let types = types(&kinds);
        let results = self.declare(scope, &kinds).join(", ");
        let trip = self.name();
        let trips = self.below(4);
        let signature = self.signature(&mut inner, &kinds);
        self.line(format!("{results} = scf.execute_region -> ({types}) {{"));
        self.line(format!("cf.br ^test(%c0, {first} : index, {types})"));
        self.line(format!("^test({trip}: index, {signature}):"));
        let goes_on = self.define(format!("arith.cmpi ult, {trip}, %c{trips} : index"));
        let next = self.define(format!("arith.addi {trip}, %c1 : index"));
        self.line(format!("cf.cond_br {goes_on}, ^fork, ^end\n^end:"));
        let passed = self.picks(&inner, &kinds);
        self.line(format!("scf.yield {}\n^fork:", typed(&passed, &kinds)));
        let condition = self.condition();
        self.line(format!("cf.cond_br {condition}, ^left, ^right"));
        for label in ["^right:", "^left:"] {
            self.line(label);
            let passed = self.body(&inner, &kinds).join(", ");
            self.line(format!("cf.br ^test({next}, {passed} : index, {types})"));
        }
        self.line("}");
    }
}
