extern alias linq;

using System;
using System.Collections.Generic;
using static linq::System.Linq.Enumerable;

// The annotations of LINQ's internal types are stripped, so they seem to allow no nulls. Any type argument does here.
#pragma warning disable CS8714, CS8764

namespace Cilc.Linq;

/// <summary>How a projection gets past the elements that it is not asked for.</summary>
internal enum Access
{
    /// <summary>It enumerates them, and so calls its selector for them.</summary>
    Sequential,
    /// <summary>It leaves that to its source.</summary>
    Skipping,
    /// <summary>Its source has an indexer.</summary>
    Indexed,
}

/// <summary>
/// What the compiler calls in place of the overrides of <c>Iterator.Select</c> that fuse two selectors. See
/// <c>compiler/framework/src/linq.rs</c>.
/// </summary>
internal static class Chains
{
    public static IEnumerable<TResult> AfterSequential<T, TResult>(Iterator<T> inner, Func<T, TResult> selector) =>
        new ChainedSelect<T, TResult>(inner, selector, Access.Sequential);

    public static IEnumerable<TResult> AfterSkipping<T, TResult>(Iterator<T> inner, Func<T, TResult> selector) =>
        new ChainedSelect<T, TResult>(inner, selector, Access.Skipping);

    public static IEnumerable<TResult> AfterIndexed<T, TResult>(Iterator<T> inner, Func<T, TResult> selector) =>
        new ChainedSelect<T, TResult>(inner, selector, Access.Indexed);

    public static IEnumerable<TResult> AfterChain<T, TResult>(Chain<T> inner, Func<T, TResult> selector) =>
        new ChainedSelect<T, TResult>(inner, selector, inner.Access);
}

internal abstract class Chain<TResult>(Access access) : Iterator<TResult>
{
    public readonly Access Access = access;
}

/// <summary>
/// A projection of a projection, which does to its source and selectors just what the two would if they were fused.
/// To be sure of that, it has <paramref name="inner"/> do each bulk operation, with a selector fused in that passes the
/// element on unchanged and keeps the real result aside. Such a fusion needs no new class.
/// </summary>
internal sealed class ChainedSelect<T, TResult>(Iterator<T> inner, Func<T, TResult> selector, Access access)
    : Chain<TResult>(access)
{
    private Iterator<T>? enumerator;

    public override Iterator<TResult> Clone() => Over(inner);

    public override bool MoveNext()
    {
        if (_state == 1)
            (enumerator, _state) = (inner.GetEnumerator(), 2);
        if (_state != 2)
            return false;
        if (enumerator!.MoveNext())
        {
            _current = selector(enumerator.Current);
            return true;
        }
        Dispose();
        return false;
    }

    public override void Dispose()
    {
        enumerator?.Dispose();
        enumerator = null;
        base.Dispose();
    }

    public override IEnumerable<TNext> Select<TNext>(Func<TResult, TNext> next) =>
        new ChainedSelect<T, TNext>(inner, element => next(selector(element)), Access);

    public override Iterator<TResult>? Skip(int count) =>
        Access == Access.Sequential ? base.Skip(count) : inner.Skip(count) is { } rest ? Over(rest) : null;

    public override Iterator<TResult>? Take(int count) =>
        Access == Access.Sequential ? base.Take(count) : inner.Take(count) is { } part ? Over(part) : null;

    public override TResult[] ToArray() => Collect().ToArray();

    public override List<TResult> ToList()
    {
        List<TResult> results = Collect();
        results.Capacity = results.Count;
        return results;
    }

    public override int GetCount(bool onlyIfCheap) => (onlyIfCheap ? inner : Tap(out _)).GetCount(onlyIfCheap);

    public override TResult? TryGetElementAt(int index, out bool found)
    {
        Tap(out Results results).TryGetElementAt(index, out found);
        return results.Last;
    }

    public override TResult? TryGetFirst(out bool found)
    {
        Tap(out Results results).TryGetFirst(out found);
        return results.Last;
    }

    public override TResult? TryGetLast(out bool found)
    {
        Tap(out Results results).TryGetLast(out found);
        return results.Last;
    }

    public override bool Contains(TResult value)
    {
        if (Access != Access.Indexed)
            return base.Contains(value);
        for (int index = 0, count = inner.GetCount(onlyIfCheap: true); index < count; index++)
        {
            T? element = inner.TryGetElementAt(index, out bool found);
            if (found && EqualityComparer<TResult>.Default.Equals(selector(element!), value))
                return true;
        }
        return false;
    }

    private ChainedSelect<T, TResult> Over(Iterator<T> source) => new(source, selector, Access);

    private List<TResult> Collect()
    {
        Iterator<T> tapped = Tap(out Results results);
        results.All = [];
        tapped.ToArray();
        return results.All;
    }

    private Iterator<T> Tap(out Results results)
    {
        results = new Results(selector);
        return (Iterator<T>)inner.Select<T>(results.Keep);
    }

    private sealed class Results(Func<T, TResult> selector)
    {
        public TResult? Last;
        public List<TResult>? All;

        public T Keep(T element)
        {
            Last = selector(element);
            All?.Add(Last);
            return element;
        }
    }
}
