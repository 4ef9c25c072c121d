// With no argument, lists the scenarios. With one, runs it.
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
    ["workers"] = () => Workers.RunAsync().Wait(),
    ["mirrors"] = Mirrors.Run,
    ["hosting"] = () => Hosting.RunAsync().Wait(),
    ["site"] = () => Site.RunAsync().Wait(),
};
if (args is [string name])
    scenarios[name]();
else
    Console.WriteLine(string.Join('\n', scenarios.Keys));
