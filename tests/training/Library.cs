using System.Text;

public enum Genre { Fiction, History, Science, Poetry, Travel }

[Flags]
public enum Formats { None = 0, Paper = 1, Audio = 2, Screen = 4 }

public readonly record struct Shelf(short Room, int Row) : IComparable<Shelf>
{
    public int CompareTo(Shelf other) => (Room, Row).CompareTo((other.Room, other.Row));
}

public sealed record Author(string Name, int Born, string? Country);

public sealed class Book
{
    public long Number { get; set; }
    public Guid Key { get; set; }
    public string Title { get; set; } = "";
    public Genre Genre { get; set; }
    public Formats Formats { get; set; }
    public int Pages { get; set; }
    public int? Edition { get; set; }
    public bool IsLent { get; set; }
    public float Rating { get; set; }
    public double Mass { get; set; }
    public decimal Fee { get; set; }
    public DateTime Printed { get; set; }
    public DateTimeOffset Acquired { get; set; }
    public TimeSpan Loan { get; set; }
    public Shelf Shelf { get; set; }
    public Author[] Authors { get; set; } = [];
    public List<string> Subjects { get; set; } = [];
    public Dictionary<string, int> Loans { get; set; } = [];
}

/// <summary>The data that the scenarios work on. It is the same in every run.</summary>
static class Library
{
    public static readonly Random Dice = new(2718);
    static readonly string[] Syllables = "ka lo mi ren tu sa vor ex il an the ing de pro ul st qu ny be wa".Split(' ');
    static readonly string[] Foreign = ["café", "naïve", "Straße", "книга", "図書館", "🙂"];

    /// <summary>Keeps a result from being optimised away.</summary>
    public static object? Sink { get; set; }

    public static bool IsBrief { get; set; }

    /// <summary>How often to repeat the work that a long-running program would keep doing.</summary>
    public static int Rounds(int count) => IsBrief ? count / 30 : count;

    public static T Pick<T>(IReadOnlyList<T> items) => items[Dice.Next(items.Count)];

    public static string Word() =>
        Dice.Next(60) == 0 ? Pick(Foreign) : string.Concat(Enumerable.Range(0, 1 + Dice.Next(4)).Select(_ => Pick(Syllables)));

    public static string Sentence(int words)
    {
        var text = new StringBuilder();
        for (int i = 0; i < words; i++)
            text.Append(i == 0 ? "" : Dice.Next(7) == 0 ? ", " : " ").Append(Dice.Next(12) == 0 ? Dice.Next(3000).ToString() : Word());
        text[0] = char.ToUpperInvariant(text[0]);
        return text.Append('.').ToString();
    }

    public static List<Book> Books(int count) => [.. Enumerable.Range(0, count).Select(number => new Book
    {
        Number = number * 7919L,
        Key = new Guid(number, 1, 2, 3, 4, 5, 6, 7, 8, 9, (byte)Dice.Next(256)),
        Title = Sentence(1 + Dice.Next(7)),
        Genre = (Genre)Dice.Next(5),
        Formats = (Formats)Dice.Next(8),
        Pages = Dice.Next(20, 1200),
        Edition = Dice.Next(2) == 0 ? null : Dice.Next(9),
        IsLent = Dice.Next(4) == 0,
        Rating = Dice.Next(50) / 10f,
        Mass = Dice.Next(3) == 0 ? Dice.NextDouble() * 900 : Dice.Next(4000) / 8.0,
        Fee = Dice.Next(5000) / 100m,
        Printed = new DateTime(1950, 1, 1, 0, 0, 0, (DateTimeKind)Dice.Next(2)).AddHours(Dice.Next(600_000)),
        Acquired = DateTimeOffset.UnixEpoch.AddMilliseconds(Dice.NextInt64(1L << 40)),
        Loan = TimeSpan.FromMinutes(Dice.Next(50_000)),
        Shelf = new((short)Dice.Next(6), Dice.Next(40)),
        Authors = [.. Enumerable.Range(0, Dice.Next(1, 4)).Select(_ => new Author(Word(), Dice.Next(1800, 2000), Dice.Next(3) == 0 ? null : Word()))],
        Subjects = [.. Enumerable.Range(0, Dice.Next(5)).Select(_ => Word())],
        Loans = Enumerable.Range(0, Dice.Next(3)).ToDictionary(year => $"y{year}", _ => Dice.Next(-2, 90)),
    })];
}
