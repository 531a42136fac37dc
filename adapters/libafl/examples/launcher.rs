//! Fuzzes a toy reader on several cores until it fails: `cargo run --example launcher -- CORES PORT DIR`.
//! The clients share their corpus through a broker on PORT, and save what fails in DIR.

use std::path::Path;

use libafl::corpus::{Corpus, InMemoryCorpus, OnDiskCorpus};
use libafl::events::{EventConfig, Launcher, SendExiting};
use libafl::executors::{ExitKind, InProcessExecutor};
use libafl::feedbacks::{CrashFeedback, MaxMapFeedback};
use libafl::inputs::BytesInput;
use libafl::monitors::MultiMonitor;
use libafl::observers::StdMapObserver;
use libafl::schedulers::QueueScheduler;
use libafl::stages::StdMutationalStage;
use libafl::state::{HasCorpus, HasSolutions, StdState};
use libafl::{Error, Fuzzer, StdFuzzer};
use libafl_bolts::core_affinity::Cores;
use libafl_bolts::rands::StdRand;
use libafl_bolts::shmem::{ShMemProvider, StdShMemProvider};
use libafl_bolts::tuples::tuple_list;
use specgen::{Mode, Options, Spec};
use specgen_libafl::{SpecGenerator, SpecMutator};

type State = StdState<InMemoryCorpus<BytesInput>, BytesInput, StdRand, OnDiskCorpus<BytesInput>>;

const FATAL: &[u8] = b"DEADBEEF";

/// How many of the first packets have the kinds that the reader fails on.
fn depth(mut packets: &[u8]) -> usize {
    let next = |kind: &&u8| {
        let rest = packets
            .get(1)
            .and_then(|&size| packets.get(6 + usize::from(size)..))
            .filter(|_| packets[0] == **kind);
        rest.map(|rest| packets = rest).is_some()
    };
    FATAL.iter().take_while(next).count()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, cores, port, found]: [String; 4] =
        std::env::args().collect::<Vec<_>>().try_into().map_err(|_| "expected CORES PORT DIR")?;
    let spec = Spec::load(Path::new(env!("CARGO_MANIFEST_DIR")).join("../packets.spec"))?;
    let generator = spec.generator(Options::new(Mode::Valid))?;

    let client = |state: Option<State>, mut manager, _| {
        // A real target's compiler would fill this map.
        let map = Box::leak(Box::new([0u8; FATAL.len() + 1])).as_mut_ptr();
        // SAFETY: the map is never freed, and only the harness below writes it.
        let observer = unsafe { StdMapObserver::from_mut_ptr("depth", map, FATAL.len() + 1) };
        let mut harness = |input: &BytesInput| {
            let depth = depth(input.as_ref());
            // SAFETY: the depth is at most the length of `FATAL`.
            unsafe { map.add(depth).write(1) };
            if depth == FATAL.len() { ExitKind::Crash } else { ExitKind::Ok }
        };
        let (mut feedback, mut objective) = (MaxMapFeedback::new(&observer), CrashFeedback::new());
        let mut state = match state {
            Some(state) => state,
            None => StdState::new(
                StdRand::new(),
                InMemoryCorpus::new(),
                OnDiskCorpus::no_meta(&found)?,
                &mut feedback,
                &mut objective,
            )?,
        };
        let mut fuzzer = StdFuzzer::new(QueueScheduler::new(), feedback, objective);
        let executor =
            InProcessExecutor::builder().harness(&mut harness).observers(tuple_list!(observer));
        let mut executor =
            executor.fuzzer(&mut fuzzer).state(&mut state).event_mgr(&mut manager).build()?;
        if state.corpus().is_empty() {
            state.generate_initial_inputs_forced(
                &mut fuzzer,
                &mut executor,
                &mut SpecGenerator::new(&generator),
                &mut manager,
                4,
            )?;
        }
        let mut stages = tuple_list!(StdMutationalStage::new(SpecMutator::new(&generator)));
        while state.solutions().is_empty() {
            fuzzer.fuzz_loop_for(&mut stages, &mut executor, &mut state, &mut manager, 1)?;
        }
        SendExiting::send_exiting(&mut manager)?;
        Err(Error::ShuttingDown)
    };

    let cores = Cores::from_cmdline(&cores)?;
    let launcher = Launcher::builder()
        .shmem_provider(StdShMemProvider::new()?)
        .configuration(EventConfig::from_name("packets"))
        .monitor(MultiMonitor::new(|line| println!("{line}")))
        .run_client(client)
        .cores(&cores)
        .broker_port(port.parse()?)
        .build();
    match launcher.launch() {
        Ok(()) | Err(Error::ShuttingDown) => Ok(()),
        Err(error) => Err(error.into()),
    }
}
