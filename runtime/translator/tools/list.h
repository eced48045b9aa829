// One row for each tool, in the order in which their hooks are called. A new one goes last.
TOOL(regions_tool)
TOOL(block_counts_tool)
TOOL(call_graph_tool)
TOOL(contexts_tool)
TOOL(block_log_tool)
TOOL(idle_lanes_tool)
TOOL(simulation_tool)
TOOL(call_trace_tool)
