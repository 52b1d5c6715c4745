from probdyn_ros.nodes.controller import main

main()
