from pod_logic.cli import main

main()
