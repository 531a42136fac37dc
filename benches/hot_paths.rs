//! The hot paths, for comparing one change with the next: `cargo bench --bench hot_paths`.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use specgen::{Mode, Options, Spec};

fn hot_paths(criterion: &mut Criterion) {
    for name in ["csv.spec", "json.spec", "xml.spec", "png.spec", "c.spec"] {
        let (spec, mut group) = (Spec::load(name).unwrap(), criterion.benchmark_group(name));
        let generator = spec.generator(Options::new(Mode::Valid).size(2000)).unwrap();
        let (mut source, mut scorer) = (generator.source(), spec.scorer());
        let mut batch =
            || (0..8).map(|seed| source.sample(seed).unwrap().bytes).collect::<Vec<_>>();
        let inputs = batch();
        group
            .sample_size(20)
            .bench_function("load", |bencher| bencher.iter(|| Spec::load(name).unwrap()));
        group.throughput(Throughput::Bytes(inputs.iter().map(|input| input.len() as u64).sum()));
        group.bench_function("generate", |bencher| bencher.iter(&mut batch));
        group.bench_function("score", |bencher| {
            bencher.iter(|| {
                inputs.iter().map(|input| scorer.score(input).unwrap().fulfilled).sum::<u64>()
            })
        });
        group.bench_function("mutate", |bencher| {
            bencher.iter(|| {
                inputs.iter().map(|input| source.mutate(input, None, 1).unwrap().index).max()
            })
        });
    }
}

criterion_group!(benches, hot_paths);
criterion_main!(benches);
