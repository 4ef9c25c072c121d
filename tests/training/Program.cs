// With no argument, lists the scenarios. With one, runs it. With "brief" after that, runs little more than its set-up.
Dictionary<string, Action> scenarios = new()
{
    ["tables"] = Tables.Run,
    ["containers"] = Containers.Run,
    ["queries"] = Queries.Run,
    ["prose"] = Prose.Run,
    ["figures"] = Figures.Run,
    ["matching"] = Matching.Run,
    ["documents"] = Documents.Run,
    ["markup"] = Markup.Run,
    ["files"] = Files.Run,
    ["terminal"] = Terminal.Run,
    ["workers"] = () => Workers.RunAsync().Wait(),
    ["mirrors"] = Mirrors.Run,
    ["hosting"] = () => Hosting.RunAsync().Wait(),
    ["site"] = Site.Run,
    ["portal"] = Portal.Run,
    ["counter"] = Counter.Run,
};
Library.IsBrief = args is [_, "brief"];
if (args is [string name, ..])
    scenarios[name]();
else
    Console.WriteLine(string.Join('\n', scenarios.Keys));
