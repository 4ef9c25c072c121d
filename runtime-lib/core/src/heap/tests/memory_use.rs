//! How much memory the heap takes for what is alive.

use super::*;

#[test]
fn the_limit_refuses_allocations_until_memory_is_freed() {
    let mut fixture = Fixture::new(64 * MB);
    fixture.set_limit(8 * MB);
    let arrays: Vec<usize> = std::iter::from_fn(|| fixture.bytes(MB)).collect();
    assert_eq!((arrays.len(), fixture.bytes(100)), (8, None));
    fixture.collect(Collection::Blocking, &[arrays[1], arrays[3]]);
    assert!(fixture.bytes(6 * MB).is_some());
    assert!(fixture.heap.committed() <= 8 * MB);
    assert_eq!(Fixture::new(4 * MB).bytes(5 * MB), None);
}

#[test]
fn short_gaps_between_survivors_are_reused_only_when_memory_is_tight() {
    let reuses_gap = |survivors_per_gap: usize, limit: usize| {
        let mut fixture = Fixture::new(64 * MB);
        fixture.set_limit(limit);
        let nodes: Vec<usize> = (0..1200).map(|_| fixture.node(0)).collect();
        let survivors = Vec::from_iter(nodes.chunks(survivors_per_gap).step_by(2).flatten().copied());
        fixture.collect(Collection::Blocking, &survivors);
        nodes.contains(&fixture.node(0))
    };
    assert_eq!([reuses_gap(1, 64 * MB), reuses_gap(1, MB), reuses_gap(100, 64 * MB)], [false, true, true]);
}

#[test]
fn memory_that_is_no_longer_needed_is_returned() {
    let mut fixture = Fixture::new(256 * MB);
    let arrays: Vec<usize> = (0..100).map(|_| fixture.bytes(MB).unwrap()).collect();
    fixture.collect(Collection::Minor, &arrays);
    fixture.collect(Collection::Blocking, &arrays[99..]);
    while fixture.heap.tidy() {}
    assert!((2 * MB..50 * MB).contains(&fixture.heap.committed()));
    fixture.heap.release_free_memory();
    assert_eq!((fixture.heap.committed(), read(arrays[0] + 64)), (MB, 0));
}

#[test]
fn the_gaps_between_survivors_serve_other_sizes() {
    let (mut fixture, mut kept) = (Fixture::new(64 * MB), Vec::new());
    fixture.heap.is_stressed = false;
    fixture.set_limit(6 * MB);
    for size in (64..640).step_by(40) {
        let table = testing::array(1, 0, 0);
        let batch = Vec::from_iter((0..2 * MB / size).map(|_| fixture.try_allocate(table, size, size - 17).unwrap()));
        kept.extend(batch.into_iter().step_by(50).inspect(|&array| write(array + 16, array)));
        fixture.collect(Collection::Blocking, &kept);
    }
    assert!(kept.iter().all(|&array| fixture.is_alive(array) && read(array + 16) == array));
}

#[test]
fn a_buffer_just_over_a_power_of_two_takes_one_page_more() {
    for size in [16 << 10, 32 << 10, 64 << 10] {
        let mut fixture = Fixture::new(16 * MB);
        (0..100).for_each(|_| _ = fixture.bytes(size + 17));
        assert_eq!(fixture.heap.committed(), 100 * (size + 4096));
    }
}

#[test]
fn the_next_thread_finishes_the_block_of_one_that_has_ended() {
    let mut fixture = Fixture::new(16 * MB);
    let nodes = [(); 4].map(|()| (fixture.node(0), fixture.heap.take_back_blocks(&mut fixture.allocator)).0);
    assert_eq!(fixture.heap.committed(), BLOCK_SIZE);
    fixture.collect(Collection::Minor, &nodes);
    assert!(nodes.iter().all(|&node| fixture.is_alive(node)));
}

#[test]
fn the_pages_between_survivors_are_returned_once_no_allocator_wants_them() {
    let mut fixture = Fixture::new(16 * MB);
    let nodes = Vec::from_iter((0..1000).map(|_| fixture.node(0)));
    let mut collect = || {
        fixture.collect(Collection::Blocking, &nodes[..1]);
        fixture.heap.finish_sweep();
        read(nodes[500]) == 0
    };
    assert_eq!([collect(), collect(), collect()], [false, false, true]);
}

#[test]
fn a_large_object_outlasts_the_collections_that_come_while_it_is_zeroed() {
    let mut fixture = Fixture::new(16 * MB);
    fixture.bytes(MB);
    fixture.collect(Collection::Minor, &[]);
    let large = fixture.heap.reserve_large(&mut fixture.allocator, MB).unwrap();
    fixture.collect(Collection::Blocking, &[fixture.space.base + 64]);
    let other = fixture.bytes(MB).unwrap();
    large.clear();
    let object = large.initialize(Header { method_table: testing::array(1, 0, 0), length: 100 });
    fixture.collect(Collection::Minor, &[object]);
    assert!(object != other && fixture.is_alive(object) && read(object + MB - 8) == 0);
}

#[test]
fn survivors_stay_young_for_as_long_as_they_soon_die() {
    let mut fixture = Fixture::new(64 * MB);
    fixture.heap.is_stressed = false;
    let holder = fixture.node(0);
    fixture.collect(Collection::Minor, &[holder]);
    let run = |fixture: &mut Fixture, keeps_earlier: bool| {
        let earlier = if keeps_earlier { read(field(holder, 0)) } else { 0 };
        let list = (0..1000).fold(earlier, |next, _| fixture.node(next));
        fixture.store(field(holder, 0), list);
        fixture.bytes(4 * MB);
        fixture.collect(Collection::Minor, &[]);
        fixture.heap.statistics.old.all / 24
    };
    let kept = (0..20).map(|_| run(&mut fixture, false)).last().unwrap();
    assert!(kept <= 2001, "{kept}");

    let kept = (0..20).map(|_| run(&mut fixture, true)).last().unwrap();
    assert!(kept > 20_000 && fixture.heap.probation.survivors.len() <= 1000);
}
