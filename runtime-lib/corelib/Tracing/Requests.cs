using System;
using System.Collections;
using System.Diagnostics.Tracing;
using System.Reflection;

namespace Cilc;

/// <summary>Answers the commands of .NET's diagnostics protocol.</summary>
internal static class Requests
{
    private enum Command
    {
        Dump = 0x0101, Dump2, Dump3,
        StopTracing = 0x0201, CollectTracing, CollectTracing2, CollectTracing3, CollectTracing4, CollectTracing5,
        AttachProfiler = 0x0301, StartupProfiler,
        ProcessInfo = 0x0400, ResumeRuntime, ProcessEnvironment, SetEnvironmentVariable, ProcessInfo2,
        EnablePerfMap, DisablePerfMap, ApplyStartupHook, ProcessInfo3,
    }

    public static void Answer(Connection connection, Port port)
    {
        if (connection.ReceiveRequest(out int number) is not { } request)
            return;
        var command = (Command)number;
        switch (command)
        {
            case Command.StopTracing:
                StopTracing(connection, request);
                break;
            case >= Command.CollectTracing and <= Command.CollectTracing5:
                CollectTracing(connection, request, version: command - Command.CollectTracing + 1);
                break;
            case Command.ProcessInfo or Command.ProcessInfo2 or Command.ProcessInfo3:
                connection.Reply(DescribeProcess(command));
                break;
            case Command.ResumeRuntime:
                connection.Reply(new WireWriter().Int32(0));
                port.Resume();
                break;
            case Command.ProcessEnvironment:
                SendEnvironment(connection);
                break;
            case Command.SetEnvironmentVariable:
                SetVariable(connection, request);
                break;
            case (>= Command.Dump and <= Command.Dump3) or Command.AttachProfiler or Command.StartupProfiler:
            case Command.EnablePerfMap or Command.DisablePerfMap or Command.ApplyStartupHook:
                connection.Refuse(Refusal.NotSupported);
                break;
            default:
                connection.Refuse(Refusal.UnknownCommand);
                break;
        }
    }

    private static void StopTracing(Connection connection, WireReader request)
    {
        long id = request.Int64();
        if (request.IsDamaged)
        {
            connection.Refuse(Refusal.BadEncoding);
            return;
        }
        Session.Stop(id);
        connection.Reply(new WireWriter().Int64(id));
    }

    private static void CollectTracing(Connection connection, WireReader request, int version)
    {
        const uint Streaming = 0, Nettrace = 1, MostMegabytes = 1024;
        const int SmallestSubscription = 20;
        if (version >= 5 && request.UInt32() != Streaming)
        {
            connection.Refuse(Refusal.NotSupported);
            return;
        }
        (uint megabytes, uint format) = (request.UInt32(), request.UInt32());
        // Whether to list the loaded methods at the end, and whether to record stacks. Neither is done.
        if (version >= 4)
            request.Int64();
        else if (version >= 2)
            request.Boolean();
        if (version >= 3)
            request.Boolean();
        var subscriptions = new Subscription[request.Count(SmallestSubscription)];
        for (int i = 0; i < subscriptions.Length; i++)
            subscriptions[i] = ReadSubscription(request, hasFilter: version >= 5);

        if (request.IsDamaged || megabytes == 0 || subscriptions.Length == 0 || Array.Exists(subscriptions, it => it.Name == ""))
            connection.Refuse(Refusal.BadEncoding);
        else if (format != Nettrace)
            connection.Refuse(Refusal.NotSupported);
        else
            new Session(subscriptions, (long)Math.Min(megabytes, MostMegabytes) << 20).Run(connection);
    }

    private static Subscription ReadSubscription(WireReader request, bool hasFilter)
    {
        (long keywords, uint level) = (request.Int64(), Math.Min(request.UInt32(), (uint)EventLevel.Verbose));
        var subscription = new Subscription(name: request.Counted(), (EventLevel)level, keywords, arguments: request.Counted());
        if (hasFilter)
        {
            subscription.WantsListed = request.Boolean();
            subscription.ListedEvents = new uint[request.Count(sizeof(uint))];
            foreach (ref uint id in subscription.ListedEvents.AsSpan())
                id = request.UInt32();
        }
        return subscription;
    }

    private static WireWriter DescribeProcess(Command command)
    {
        // What is left of a reply holds the other fields.
        const int LongestCommandLine = Connection.LargestPayload / sizeof(char) - 2048, FieldsVersion = 1;
        string line = string.Join(' ', Environment.GetCommandLineArgs());
        var reply = new WireWriter();
        if (command == Command.ProcessInfo3)
            reply.Int32(FieldsVersion);
        reply.Int64(Environment.ProcessId).Guid(Port.Cookie);
        reply.Counted(line[..Math.Min(line.Length, LongestCommandLine)]).Counted("Linux").Counted("x64");
        if (command != Command.ProcessInfo)
            reply.Counted(Assembly.GetEntryAssembly()?.GetName().Name ?? "").Counted(Environment.Version.ToString());
        if (command == Command.ProcessInfo3)
            reply.Counted(HostProperties.Find("RUNTIME_IDENTIFIER") ?? "");
        return reply;
    }

    /// <summary>The variables follow the reply, which could not hold them all.</summary>
    private static void SendEnvironment(Connection connection)
    {
        IDictionary variables = Environment.GetEnvironmentVariables();
        WireWriter block = new WireWriter().Int32(variables.Count);
        foreach (DictionaryEntry variable in variables)
            block.Counted(variable.Key + "=" + variable.Value);
        connection.Reply(new WireWriter().Int32(block.Length).Int16(0));
        connection.Send(block.Written);
    }

    private static void SetVariable(Connection connection, WireReader request)
    {
        (string name, string value) = (request.Counted(), request.Counted());
        if (request.IsDamaged)
            connection.Refuse(Refusal.BadEncoding);
        else if (name == "" || name[0] == '\0' || name.Contains('='))
            connection.Refuse(Refusal.InvalidArgument);
        else
        {
            Environment.SetEnvironmentVariable(name, value == "" ? null : value);
            connection.Reply(new WireWriter().Int32(0));
        }
    }
}
