//! Finds the variables that can be one, so that the copies between them need no node.

use perigord_ast::tree::{Action, Input, Liveness, Statement, Tree, Variable};

/// The most work that it may take, in variables live at blocks.
const MOST_WORK: usize = 1 << 19;

fn copy(statement: &Statement) -> Option<[Variable; 2]> {
    match (&statement.action, &statement.inputs[..]) {
        (Action::Copy, &[Input::Variable(source)]) => Some([statement.outputs.start, source]),
        _ => None,
    }
}

/// Sets of variables, each known by its least.
struct Sets(Vec<Variable>);

impl Sets {
    fn find(&mut self, mut variable: Variable) -> Variable {
        while let parent = self.0[variable as usize]
            && parent != variable
        {
            self.0[variable as usize] = self.0[parent as usize];
            variable = parent;
        }
        variable
    }

    fn join(&mut self, pair: [Variable; 2]) {
        let [a, b] = pair.map(|it| self.find(it));
        self.0[a.max(b) as usize] = a.min(b);
    }

    fn flattened(mut self) -> Vec<Variable> {
        (0..self.0.len()).for_each(|at| self.0[at] = self.0[self.0[at] as usize]);
        self.0
    }
}

/// For each variable, the one whose cell it takes. A parameter keeps its own.
pub(crate) fn coalesce(tree: &Tree, liveness: &Liveness) -> Vec<Variable> {
    let apart = || Sets((0..tree.variables.len() as Variable).collect());
    let copies =
        Vec::from_iter(tree.blocks.iter().flat_map(|block| &block.statements).filter_map(copy));
    let (mut families, mut sets) = (apart(), apart());
    if copies.is_empty() || (tree.blocks.len() + copies.len()) * liveness.most() > MOST_WORK {
        return sets.0;
    }
    copies.iter().for_each(|&pair| families.join(pair));
    let mut families = families.flattened().into_iter().map(|it| (it, false)).collect::<Vec<_>>();
    copies.as_flattened().iter().for_each(|&it| families[it as usize].1 = true);
    let mut rivals =
        rivals(tree, liveness, |it| Some(families[it as usize]).filter(|it| it.1).map(|it| it.0));
    // The last copies are those that go round loops.
    for pair in copies.into_iter().rev() {
        let mut pair = pair.map(|it| sets.find(it));
        pair.sort_by_key(|&it| rivals[it as usize].len());
        let [few, many] = pair;
        if few != many
            && few.max(many) >= tree.parameter_count
            && rivals[few as usize].iter().all(|&it| sets.find(it) != many)
        {
            sets.join(pair);
            let mut all = std::mem::take(&mut rivals[many as usize]);
            all.append(&mut rivals[few as usize]);
            rivals[few.min(many) as usize] = all;
        }
    }
    sets.flattened()
}

/// For each variable, those of its family that are live where it is assigned, or the reverse.
fn rivals(
    tree: &Tree,
    liveness: &Liveness,
    family: impl Fn(Variable) -> Option<Variable>,
) -> Vec<Vec<Variable>> {
    let (mut rivals, mut live) = (vec![Vec::new(); tree.variables.len()], Vec::new());
    let mut is_live = vec![false; tree.variables.len()];
    for block in &tree.blocks {
        let add = |live: &mut Vec<_>, is_live: &mut [bool], variable: Variable| {
            if family(variable).is_some()
                && !std::mem::replace(&mut is_live[variable as usize], true)
            {
                live.push(variable);
            }
        };
        block
            .handler
            .iter()
            .flat_map(|&it| liveness.live_in(it))
            .for_each(|it| add(&mut live, &mut is_live, it));
        // What the handler reads is live throughout.
        let caught = live.len();
        let leaving = block.targets.iter().flat_map(|&it| liveness.live_in(it));
        leaving
            .chain(block.inputs.iter().filter_map(|it| it.variable()))
            .for_each(|it| add(&mut live, &mut is_live, it));
        for statement in block.statements.iter().rev() {
            let source = copy(statement).map(|it| it[1]);
            for output in statement.outputs.clone().filter(|&it| family(it).is_some()) {
                let others = live.iter().copied().chain(statement.outputs.clone());
                for other in others.filter(|&it| {
                    it != output && Some(it) != source && family(it) == family(output)
                }) {
                    rivals[output as usize].push(other);
                    rivals[other as usize].push(output);
                }
                if let Some(at) = live[caught..].iter().position(|&it| it == output) {
                    is_live[live.swap_remove(caught + at) as usize] = false;
                }
            }
            statement
                .inputs
                .iter()
                .filter_map(|it| it.variable())
                .for_each(|it| add(&mut live, &mut is_live, it));
        }
        live.drain(..).for_each(|it| is_live[it as usize] = false);
    }
    rivals
}
