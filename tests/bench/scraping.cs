// Regular expressions over a catalogue, one compiled at run time and one interpreted.
using System.Text.RegularExpressions;

static class Scraping
{
    static readonly Regex Item = new(@"<li id=""(?<id>\d+)"">(?<name>[a-z ]+?) at \$(?<price>\d+\.\d\d)</li>", RegexOptions.Compiled);
    static readonly Regex Doubled = new(@"([a-z])\1");

    static void Main(string[] args)
    {
        string page = string.Concat(new Rng(args).NextArray(20000, rng => rng.Next(4) == 0
            ? $"<p>{rng.NextWord()}</p>\n"
            : $"<li id=\"{rng.Next(99999)}\">{rng.NextWord()} {rng.NextWord()} at ${rng.Next(999)}.{rng.Next(100):00}</li>\n"));
        Bench.Run(() =>
        {
            long checksum = 0;
            foreach (Match match in Item.Matches(page))
                checksum = checksum * 31 + int.Parse(match.Groups["id"].ValueSpan) + Doubled.Count(match.Groups["name"].ValueSpan);
            return checksum;
        });
    }
}
