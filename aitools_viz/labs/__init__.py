"""Each lab's state and actions, shared by the notebook explorers and the dashboards."""
