//! What a program can do behind the back of a concurrent collection.

use super::*;

/// Gives a heap in mid-cycle, a root that has been scanned, and an old object that the cycle has not reached.
fn mid_cycle() -> (Fixture, usize, usize) {
    let mut fixture = Fixture::new(16 * MB);
    let (root, unreached) = (fixture.node(0), fixture.node(0));
    fixture.collect(Collection::Blocking, &[root, unreached]);
    fixture.collect(Collection::Concurrent, &[root]);
    fixture.mark(Deadline::NEVER);
    (fixture, root, unreached)
}

#[test]
fn a_cycle_frees_what_was_dead_when_it_started() {
    let (mut fixture, root, unreached) = mid_cycle();
    let weak = fixture.handle(HandleKind::Weak, unreached, 0);
    fixture.finish_cycle(&[root]);
    assert_eq!((fixture.is_alive(root), fixture.is_alive(unreached), weak.target()), (true, false, 0));
    assert_eq!(fixture.heap.statistics.old.all, 24);
}

#[test]
fn an_object_survives_wherever_the_program_hides_it() {
    let hiding_places: [fn(&mut Fixture, usize, usize); 4] = [
        |fixture, root, object| fixture.store(field(root, 0), object),
        |fixture, root, object| {
            let young = fixture.node(object);
            fixture.store(field(root, 0), young);
        },
        |fixture, _, object| _ = fixture.handle(HandleKind::Strong, object, 0),
        |fixture, root, object| _ = fixture.handle(HandleKind::Dependent, root, object),
    ];
    for hide in hiding_places {
        let (mut fixture, root, unreached) = mid_cycle();
        hide(&mut fixture, root, unreached);
        fixture.finish_cycle(&[root]);
        assert!(fixture.is_alive(unreached));
    }
}

#[test]
fn a_store_with_no_barrier_is_covered_by_the_roots_of_the_pause_before_it() {
    let mut fixture = Fixture::new(16 * MB);
    let (root, value) = (fixture.node(0), fixture.node(0));
    fixture.collect(Collection::Blocking, &[root, value]);
    fixture.collect(Collection::Concurrent, &[root]);
    let new = fixture.node(0);
    fixture.collect(Collection::Minor, &[root, new, value]);
    fixture.mark(Deadline::NEVER);
    write(field(new, 0), value);
    fixture.finish_cycle(&[root, new]);
    assert!(fixture.is_alive(value));
}

#[test]
fn a_blocking_collection_frees_what_a_cycle_has_reached() {
    let (mut fixture, root, _) = mid_cycle();
    fixture.collect(Collection::Blocking, &[]);
    assert!(!fixture.is_alive(root) && !fixture.heap.is_marking());
}

#[test]
fn a_cycle_queues_finalizers_and_keeps_what_they_need() {
    let (mut fixture, root, unreached) = mid_cycle();
    fixture.space.register_finalizer(unreached);
    fixture.finish_cycle(&[root]);
    assert!(fixture.is_alive(unreached));
    assert_eq!(fixture.heap.next_finalizable(), Some(unreached));
}
