using static Library;

/// <summary>LINQ, over arrays, lists and plain sequences, long and short.</summary>
static class Queries
{
    public static void Run()
    {
        List<Book> all = Books(600);
        for (int round = 0; round < Rounds(210); round++)
        {
            List<Book> books = all.GetRange(round, round % 15 == 0 ? 380 : Dice.Next(2, 24));
            Ask(round % 3 == 0 ? books : round % 3 == 1 ? books.ToArray() : Lazily(books));
            int[] pages = [.. books.Select(book => book.Pages)];
            Count(round % 4 == 0 ? pages : round % 4 == 1 ? pages.ToList() : round % 4 == 2 ? Lazily(pages) : Enumerable.Range(round, pages.Length));
        }
    }

    static IEnumerable<T> Lazily<T>(IEnumerable<T> items)
    {
        foreach (T item in items)
            yield return item;
    }

    static void Drain<T>(IEnumerable<T> items)
    {
        foreach (T item in items)
            Sink = item;
        Sink = (items.ToList(), items.ToArray(), items.Count(), items.FirstOrDefault(), items.Any());
    }

    static void Ask(IEnumerable<Book> books)
    {
        Drain(books.Where(book => !book.IsLent));
        Drain(books.Select(book => book.Title));
        Drain(books.Where(book => book.Pages > 300).Select(book => book.Shelf));
        Drain(books.Select(book => book.Fee).Where(fee => fee > 5).Select(fee => fee * 2));
        Drain(books.SelectMany(book => book.Subjects).Distinct());
        Drain(from book in books from author in book.Authors select new { book.Title, author.Born });
        Drain(books.OrderBy(book => book.Pages));
        Drain(books.OrderByDescending(book => book.Genre).ThenBy(book => book.Title, StringComparer.Ordinal).Take(5));
        Drain(books.OrderBy(book => book.Authors[0].Name).ThenByDescending(book => book.Mass).Select(book => book.Key));
        Drain(books.GroupBy(book => book.Genre).Select(group => (group.Key, group.Count(), group.Sum(book => book.Fee), group.Max(book => book.Pages))));
        Drain(books.GroupBy(book => book.Authors[0].Name, book => book.Mass, (name, masses) => masses.Average()));
        Drain(books.Join(books.Skip(1), book => book.Shelf, book => book.Shelf, (a, b) => a.Number - b.Number));
        Drain(books.Concat(books.Reverse()).Zip(books, (a, b) => a == b).Append(true));
        Drain(books.Cast<object>().OfType<Book>().Select((book, index) => index).Chunk(4));
        Sink = (books.ToDictionary(book => book.Number), books.ToLookup(book => book.Shelf.Room)[1].Any(), books.Select(book => book.Genre).ToHashSet());
        Sink = (books.Sum(book => book.Pages), books.Sum(book => book.Number), books.Sum(book => book.Mass), books.Average(book => book.Fee));
        Sink = (books.Any(book => book.Pages > 1100), books.All(book => book.Pages > 30), books.Count(book => book.IsLent), books.Last());
        Sink = (books.MaxBy(book => book.Rating), books.Min(book => book.Printed), books.FirstOrDefault(book => book.Edition == 2), books.ElementAt(1));
        Sink = books.Aggregate("", (longest, book) => book.Title.Length > longest.Length ? book.Title : longest);
    }

    static void Count(IEnumerable<int> numbers)
    {
        Drain(numbers.Where(number => number % 3 != 0));
        Drain(numbers.Select(number => number * 0.5));
        Drain(numbers.Where(int.IsEvenInteger).Select(number => (long)number * number));
        Drain(numbers.Order().SkipWhile(number => number < 100).TakeWhile(number => number < 1000));
        Drain(numbers.Union(Enumerable.Repeat(7, 3)).Except([8, 9]).Intersect(numbers));
        Sink = (numbers.Sum(), numbers.Min(), numbers.Max(), numbers.Average(), numbers.Contains(500), numbers.SequenceEqual(numbers.ToList()));
    }
}
