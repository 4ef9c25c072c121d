// Splits source text into tokens: a ref struct over spans, with slicing, switches on characters and on keywords.
using System;
using System.Text;

enum Kind { End, Keyword, Name, Number, Text, Operator, Comment }

ref struct Tokenizer(ReadOnlySpan<char> source)
{
    ReadOnlySpan<char> rest = source;

    public Kind Next(out ReadOnlySpan<char> token)
    {
        rest = rest.TrimStart();
        (Kind kind, int length) = rest switch
        {
            [] => (Kind.End, 0),
            ['/', '/', ..] => (Kind.Comment, rest.IndexOf('\n')),
            ['"', .. var text] => (Kind.Text, text.IndexOf('"') + 2),
            [>= '0' and <= '9', ..] => (Kind.Number, WordLength()),
            [>= 'a' and <= 'z' or '_', ..] => (Kind.Name, WordLength()),
            ['<' or '>' or '=' or '!', '=', ..] => (Kind.Operator, 2),
            _ => (Kind.Operator, 1),
        };
        token = rest[..length];
        rest = rest[length..];
        return kind == Kind.Name && token is "if" or "else" or "while" or "return" or "let" ? Kind.Keyword : kind;
    }

    readonly int WordLength()
    {
        int length = 1;
        while (length < rest.Length && (char.IsAsciiLetterOrDigit(rest[length]) || rest[length] == '_'))
            length++;
        return length;
    }
}

static class Sources
{
    static string Statement(Rng rng) => rng.Next(5) switch
    {
        0 => $"let {rng.NextWord()} = {rng.NextWord()}_{rng.Next(9)} * {rng.Next(100_000)};",
        1 => $"if ({rng.NextWord()} <= {rng.Next(500)}) {{ return \"{rng.NextWord()} {rng.NextWord()}\"; }} else",
        2 => $"    while ({rng.NextWord()}[{rng.Next(64)}] != {rng.NextWord()})",
        3 => $"// {rng.NextWord()} {rng.NextWord()} {rng.NextWord()}",
        _ => $"\t{rng.NextWord()}.{rng.NextWord()}({rng.Next(1000)}, -{rng.NextWord()});",
    };

    static long Digest(string source)
    {
        long digest = 0;
        var tokenizer = new Tokenizer(source);
        for (Kind kind; (kind = tokenizer.Next(out var token)) != Kind.End;)
            digest = digest * 31 + (int)kind + (kind == Kind.Number ? int.Parse(token) : token.Length + token[^1]);
        return digest;
    }

    static void Main(string[] args)
    {
        string source = new StringBuilder().AppendJoin('\n', new Rng(args).NextArray(150_000, Statement)) + "\n";
        Bench.Run(() => Digest(source));
    }
}
