using System.Buffers;
using System.Buffers.Text;
using System.Globalization;
using System.Net;
using System.Numerics;
using System.Text;
using System.Text.RegularExpressions;
using static Library;

/// <summary>Searching, cutting, joining and encoding strings.</summary>
static class Prose
{
    static readonly SearchValues<char> Stops = SearchValues.Create(".,;:!?");

    public static void Run()
    {
        var page = new StringBuilder();
        for (int round = 0; round < Rounds(4000); round++)
        {
            string text = Sentence(round % 25 == 0 ? 150 : Dice.Next(1, 14)), word = Word();
            string[] words = text.Split(' ');
            Sink = (text.Split([',', '.'], StringSplitOptions.RemoveEmptyEntries | StringSplitOptions.TrimEntries), text.Split(", "));
            Sink = (string.Join('-', words), string.Join(", ", words.ToList()), string.Join("+", words.Select(it => it.Length)), word + text, word + " " + text + "!");
            Sink = (text.IndexOf('a'), text.IndexOf(word, StringComparison.Ordinal), text.LastIndexOf(' '), text.IndexOfAny(['q', 'x', 'v']));
            Sink = (text.Contains(word), text.Contains('u'), text.Contains(word, StringComparison.OrdinalIgnoreCase), text.AsSpan().IndexOfAny(Stops));
            Sink = (text.StartsWith(word), text.EndsWith("a.", StringComparison.Ordinal), text.StartsWith(word, StringComparison.OrdinalIgnoreCase));
            Sink = (words[0] == word, string.Equals(Pick(words), word, StringComparison.OrdinalIgnoreCase), string.CompareOrdinal(Pick(words), word), word.CompareTo(text));
            Sink = (text.Replace(' ', '_'), text.Replace("an", word), text.ToUpperInvariant(), text.ToLowerInvariant(), word.ToUpper(), text.ToLower());
            Sink = ($" {word} ".Trim(), text.TrimEnd('.'), word.PadLeft(8), word.PadRight(12, '.'), text[1..], text.Insert(1, word), text.Remove(1), text.GetHashCode());
            Sink = (text.Count(char.IsLetterOrDigit), text.Count(char.IsWhiteSpace), text.Any(char.IsUpper), new string(word.ToCharArray()), string.IsNullOrWhiteSpace(word));
            byte[] bytes = Encoding.UTF8.GetBytes(text);
            Sink = (Encoding.UTF8.GetString(bytes), Encoding.ASCII.GetString(Encoding.ASCII.GetBytes(word)), Encoding.Unicode.GetString(Encoding.Unicode.GetBytes(word)));
            Sink = (Convert.FromBase64String(Convert.ToBase64String(bytes)), Convert.ToHexString(bytes), bytes.AsSpan().IndexOf((byte)','), bytes.AsSpan().IndexOf("an"u8));
            Sink = (WebUtility.HtmlEncode(text), Uri.UnescapeDataString(Uri.EscapeDataString(word)), new Uri($"https://example.org/{round}/a?b={word}").PathAndQuery);
            page.Append(word).Append(' ').Append(round).Append(text, 0, 1).Append('=', round % 4).AppendFormat("{0}: {1,5}", word, round).AppendLine($" {word}/{round}");
            if (Dice.Next(12) == 0)
                (Sink, page) = (page.Replace("a", "A").Insert(0, word).ToString(), round % 2 == 0 ? page.Clear() : new());
            using var reader = new StringReader(text);
            using var writer = new StringWriter();
            writer.WriteLine(reader.ReadLine());
            writer.Write(word[0]);
            Sink = writer.ToString();
            if (round % 20 == 0)
                Console.WriteLine("{0} {1}", round, word);
        }
    }
}

/// <summary>Formatting, parsing and arithmetic of numbers, dates and enums.</summary>
static class Figures
{
    public static void Run()
    {
        CultureInfo invariant = CultureInfo.InvariantCulture;
        Span<byte> bytes = stackalloc byte[64];
        (decimal total, BigInteger product) = (0, 1);
        foreach (Book book in Books(Rounds(2500)))
        {
            int change = Dice.Next(-1000, 1_000_000) >> Dice.Next(16);
            Sink = (int.Parse(change.ToString()), long.Parse(book.Number.ToString(invariant), invariant), int.TryParse(Dice.Next(5) == 0 ? book.Title : $"{book.Pages}", out _));
            Sink = (double.Parse(book.Mass.ToString("R", invariant), invariant), float.Parse(book.Rating.ToString()), decimal.Parse(book.Fee.ToString(invariant), invariant));
            Sink = $"{change,8} {change:N0} {change:D6} {book.Pages:x4} {book.Mass:F2} {book.Mass:0.0##} {book.Fee:C} {book.Fee:0.00} {book.IsLent} {book.Genre} {book.Formats}";
            Sink = string.Format(invariant, "{0} {1:P1} {2:E3} {3}", book.Number, book.Rating, book.Mass, book.Authors[0]);
            Sink = (DateTime.Parse(book.Printed.ToString("o"), invariant, DateTimeStyles.RoundtripKind), DateTimeOffset.Parse(book.Acquired.ToString(invariant), invariant));
            Sink = (DateTime.ParseExact(book.Printed.ToString("yyyy-MM-dd HH:mm:ss", invariant), "yyyy-MM-dd HH:mm:ss", invariant), book.Acquired.ToString("R"));
            Sink = (book.Printed.AddMonths(5).AddDays(3).DayOfWeek, book.Printed.Year + book.Printed.Month + book.Printed.Day, (DateTime.UtcNow - book.Printed).TotalDays, DateTime.Now);
            Sink = (TimeSpan.Parse(book.Loan.ToString()), DateOnly.FromDateTime(book.Printed).ToString(), Guid.Parse(book.Key.ToString()), Guid.NewGuid());
            Sink = (Enum.Parse<Genre>(book.Genre.ToString()), Enum.IsDefined(book.Genre), Convert.ToInt32(book.Mass), Convert.ChangeType(book.Number, typeof(decimal), invariant));
            Sink = Utf8Formatter.TryFormat(change, bytes, out int length) && Utf8Parser.TryParse(bytes[..length], out long _, out _) && book.Mass.TryFormat(bytes, out _);
            total += Math.Round(book.Fee * change / (book.Pages + 0.5m), 2) - (book.Fee > total ? book.Fee : (decimal)book.Mass);
            Sink = ((double)total, (long)book.Fee, Math.Round(book.Mass, 1), Math.Pow(book.Mass, 0.3), HashCode.Combine(book.Pages, book.Title, book.Fee), Random.Shared.Next(9));
            product = product * (book.Pages + 1) + change;
            if (Dice.Next(40) == 0)
                (Sink, product) = ((BigInteger.Parse(product.ToString()) * product / (product + 7), BigInteger.ModPow(product, 65537, product + 2)), 1);
            if (Dice.Next(50) == 0)
                Fail(book.Title);
        }
    }

    static void Fail(string text)
    {
        Action[] mistakes = [() => int.Parse(text), () => _ = new Dictionary<string, int>()[text], () => text.Substring(900), () => new List<int>().First()];
        try
        {
            Pick(mistakes)();
        }
        catch (Exception problem)
        {
            Sink = new InvalidOperationException(problem.Message, problem).ToString();
        }
    }
}

/// <summary>Regular expressions, in each engine.</summary>
static class Matching
{
    static readonly string[] Patterns =
    [
        @"\b(19|20)\d\d\b", @"^[A-Z]\p{Ll}*(\s+\S+)*\.$", @"(?<first>\w+), (?<second>\w+)", @"vor.*?ing", @"\s{1,}", @"[aeiou]{2}[^aeiou ]", "pro|ren|the",
        @"(\w)\w*\1\b", @"(?<=ka)lo(?!mi)", @"[0-9a-f]+$", @"st[^,.]*[,.]", @"[k-n]+u?q", @"(?:sa|tu)+?x\W", @"[,.;]\s*[a-e]",
    ];

    public static void Run()
    {
        string[] texts = [.. Enumerable.Range(0, Rounds(70)).Select(index => Sentence(index % 10 == 0 ? 70 : 10))];
        foreach (RegexOptions options in new[] { RegexOptions.None, RegexOptions.Compiled, RegexOptions.IgnoreCase, RegexOptions.Compiled | RegexOptions.IgnoreCase })
        {
            foreach (Regex regex in Patterns.Select(pattern => new Regex(pattern, options)))
            {
                foreach (string text in texts)
                {
                    Sink = (regex.IsMatch(text), regex.Replace(text, "[$0]"), regex.Replace(text, match => match.Value.ToUpperInvariant()), regex.Replace(text, ""));
                    Sink = (regex.Split(text), regex.Count(text), regex.Match(text).Groups["first"].Value, Regex.IsMatch(text, "mi$"));
                    foreach (Match match in regex.Matches(text))
                        Sink = (match.Index, match.Groups[1].Success, match.Groups[^1].Value);
                }
            }
        }
    }
}
