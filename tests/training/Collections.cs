using System.Collections;
using System.Collections.Concurrent;
using System.Collections.Frozen;
using System.Collections.Immutable;
using System.Collections.ObjectModel;
using System.Runtime.InteropServices;
using static Library;

/// <summary>Hash tables and sorted tables, with many kinds of key and comparer.</summary>
static class Tables
{
    public static void Run()
    {
        List<Book> books = Books(Rounds(1500));
        Index(books, book => book.Pages);
        Index(books, book => book.Number);
        Index(books, book => book.Title);
        Index(books, book => book.Authors[0].Name, StringComparer.Ordinal);
        Index(books, book => book.Authors[0].Name, StringComparer.OrdinalIgnoreCase);
        Index(books, book => book.Genre);
        Index(books, book => book.Key);
        Index(books, book => book.Shelf);
        Index(books, book => (book.Genre, book.Pages));
        Index(books, book => book.Mass);
        var old = new Hashtable();
        books.ForEach(book => old[book.Title] = old[book.Pages] ?? book);
    }

    static void Index<T>(List<Book> books, Func<Book, T> keyOf, IEqualityComparer<T>? comparer = null) where T : notnull
    {
        for (int size = 6; size < 2 * books.Count; size *= 3)
        {
            var (counts, seen, shared) = (new Dictionary<T, int>(comparer), new HashSet<T>(comparer), new ConcurrentDictionary<T, Book>(comparer));
            var (tree, ordered) = (new SortedDictionary<T, Book>(), new SortedSet<T>());
            foreach (Book book in books.Concat(books))
            {
                T key = keyOf(books[Dice.Next(Math.Min(size, books.Count))]);
                counts[key] = counts.TryGetValue(key, out int count) ? count + 1 : counts.GetValueOrDefault(keyOf(book));
                CollectionsMarshal.GetValueRefOrAddDefault(counts, key, out _)++;
                if (!seen.Add(key) && seen.Contains(keyOf(book)) && Dice.Next(4) == 0)
                    Sink = counts.Remove(key) & seen.Remove(key) & shared.TryRemove(key, out _) & tree.Remove(key) & ordered.Remove(key);
                Sink = shared.TryGetValue(key, out Book? known) ? known : shared.GetOrAdd(key, _ => book);
                shared.AddOrUpdate(key, book, (_, first) => first);
                if (size < 200 && !tree.ContainsKey(key) && ordered.Add(key))
                    tree[key] = book;
            }
            foreach ((T key, int count) in counts)
                Sink = counts.ContainsKey(key) && counts[key] == count && seen.Contains(key);
            Sink = (counts.Keys.ToArray(), counts.Values.Sum(), new Dictionary<T, int>(counts), shared.Count, shared.ToArray(), tree.ToList());
            (FrozenDictionary<T, int> frozen, ImmutableDictionary<T, int> lasting) = (counts.ToFrozenDictionary(comparer), counts.ToImmutableDictionary());
            foreach (T key in seen)
                Sink = frozen.ContainsKey(key) && lasting.SetItem(key, 1).ContainsKey(key) && counts.TryAdd(key, 0);
            seen.IntersectWith(ordered);
            seen.UnionWith(counts.Keys);
            counts.Clear();
        }
    }
}

/// <summary>Lists, arrays, spans and queues.</summary>
static class Containers
{
    public static void Run()
    {
        List<Book> books = Books(Rounds(1200));
        Arrange(books, book => book.Pages);
        Arrange(books, book => book.Acquired.Ticks);
        Arrange(books, book => book.Mass);
        Arrange(books, book => (byte)book.Pages);
        Arrange(books, book => book.Title[0]);
        Arrange(books, book => book.Title, StringComparer.Ordinal);
        Arrange(books, book => book.Shelf);
        Arrange(books, book => book.Fee, Comparer<decimal>.Create((a, b) => b.CompareTo(a)));
        books.Sort((a, b) => string.CompareOrdinal(a.Title, b.Title));
        Array.Sort([.. books.Select(book => book.Pages)], books.ToArray());
        var (bits, any, weak) = (new BitArray(2000), new ArrayList(), new System.Runtime.CompilerServices.ConditionalWeakTable<Book, string>());
        books.ForEach(book => (bits[book.Pages], Sink) = (any.Add(book.Fee) % 2 == 0, weak.GetValue(Pick(books), it => it.Title)));
    }

    static void Arrange<T>(List<Book> books, Func<Book, T> valueOf, IComparer<T>? comparer = null) where T : IEquatable<T>
    {
        for (int round = 0; round < Rounds(240); round++)
        {
            var list = new List<T>();
            for (int size = round % 40 == 0 ? 1500 : Dice.Next(1, 50); list.Count < size;)
                list.Add(valueOf(Pick(books)));
            T[] array = [.. list];
            var (queue, stack, heap, chain) = (new Queue<T>(), new Stack<T>(), new PriorityQueue<int, T>(comparer), new LinkedList<T>());
            foreach (T item in list)
            {
                queue.Enqueue(item);
                stack.Push(item);
                heap.Enqueue(queue.Count, item);
                chain.AddLast(item);
                if (Dice.Next(3) == 0)
                    Sink = (queue.Dequeue(), stack.Pop(), heap.Dequeue(), chain.Remove(chain.First!.Value));
            }
            while (heap.TryDequeue(out _, out _) && queue.TryDequeue(out _) && stack.TryPeek(out _))
                stack.Pop();
            Sink = (list.Contains(valueOf(Pick(books))), list.IndexOf(Pick(array)), Array.LastIndexOf(array, Pick(array)), list.FindIndex(Pick(array).Equals));
            list.Insert(Dice.Next(list.Count), array[0]);
            list.RemoveAt(Dice.Next(list.Count));
            list.AddRange(array);
            list.RemoveAll(array[0].Equals);
            list.Sort(comparer);
            Array.Sort(array, comparer);
            Sink = (Array.BinarySearch(array, Pick(array), comparer), array.AsSpan().SequenceEqual(list.ToArray()), array.Clone(), array[1..]);
            Array.Reverse(array);
            Array.Resize(ref array, array.Length + 3);
            array.AsSpan(0, 2).Fill(array[2]);
            Array.Copy(array, 1, array, 0, 2);
            Array.Clear(array);
            foreach (T item in (IEnumerable<T>)new ReadOnlyCollection<T>(new Collection<T> { array[0], array[1] }))
                Sink = ImmutableArray.CreateRange(list).Add(item).ToImmutableList().Insert(0, item)[0];
            list.Clear();
        }
    }
}
